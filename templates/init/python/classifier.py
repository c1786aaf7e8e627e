"""An image classifier on ONNX Runtime."""

import numpy as np
import onnxruntime

# As most models that were trained on ImageNet expect their input.
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
USUAL_SIDE = 224


class Classifier:
    def __init__(self, model, labels):
        """`model` is a file's name, or its bytes. Its first output has a score for each class."""
        self.session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        self.labels = labels
        image = self.session.get_inputs()[0]
        self.input_name = image.name
        self.size = [side if isinstance(side, int) else USUAL_SIDE for side in image.shape[2:]]

    def classify(self, frame):
        """The likeliest label, and its probability."""
        scores = self.session.run(None, {self.input_name: prepared(frame, *self.size)})[0].ravel()
        odds = np.exp(scores - scores.max())
        best = int(odds.argmax())
        label = self.labels[best] if best < len(self.labels) else f"class {best}"
        return label, float(odds[best] / odds.sum())


def prepared(frame, height, width):
    """Resized and normalised, as a batch of one with its channels first."""
    rows = np.arange(height) * frame.shape[0] // height
    columns = np.arange(width) * frame.shape[1] // width
    image = (frame[rows][:, columns].astype(np.float32) / 255 - MEAN) / DEVIATION
    return np.ascontiguousarray(image.transpose(2, 0, 1)[np.newaxis])
