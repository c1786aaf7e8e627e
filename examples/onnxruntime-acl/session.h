#pragma once

#include <onnxruntime_cxx_api.h>
#if __has_include(<acl_provider_factory.h>)
#include <acl_provider_factory.h>
#define HAS_ACL 1
#endif

#include <cstdlib>
#include <vector>

// Runs a model with one input and one output. PROFILE=PREFIX writes ONNX Runtime's profile.
inline std::vector<float> infer(const char* model, std::vector<float> input,
                                const std::vector<int64_t>& shape) {
    Ort::Env env;
    Ort::SessionOptions options;
#ifdef HAS_ACL
    Ort::ThrowOnError(OrtSessionOptionsAppendExecutionProvider_ACL(options, false));
#endif
    if (const char* prefix = std::getenv("PROFILE")) options.EnableProfiling(prefix);
    Ort::Session session(env, model, options);

    const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeCPU);
    const auto tensor =
        Ort::Value::CreateTensor(memory, input.data(), input.size(), shape.data(), shape.size());
    const char* input_name = "input";
    const char* output_name = "output";
    const auto outputs = session.Run({}, &input_name, &tensor, 1, &output_name, 1);
    const float* values = outputs[0].GetTensorData<float>();
    return {values, values + outputs[0].GetTensorTypeAndShapeInfo().GetElementCount()};
}
