// infer MODEL THREADS: reads the input's numbers and prints the output's.
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <tensorflow/lite/c/c_api.h>

static int count_tasks(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  while (readdir(tasks)) count++;
  closedir(tasks);
  return count;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  int tasks_before = count_tasks();
  TfLiteModel *model = TfLiteModelCreateFromFile(argv[1]);
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, atoi(argv[2]));
  TfLiteInterpreter *interpreter = model ? TfLiteInterpreterCreate(model, options) : NULL;
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return 1;

  TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  float *numbers = TfLiteTensorData(input);
  for (size_t i = 0; i < TfLiteTensorByteSize(input) / sizeof(float); i++)
    if (scanf("%f", &numbers[i]) != 1) return 2;
  if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) return 1;

  const TfLiteTensor *output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  numbers = TfLiteTensorData(output);
  for (size_t i = 0; i < TfLiteTensorByteSize(output) / sizeof(float); i++)
    printf("%.9g\n", numbers[i]);
  fprintf(stderr, "version %s, %d threads\n", TfLiteVersion(), count_tasks() - tasks_before + 1);

  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
}
