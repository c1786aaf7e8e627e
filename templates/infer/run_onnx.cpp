// The driver for ONNX Runtime's library. It keeps to the C API, which differs least by release.
#if __has_include(<onnxruntime_c_api.h>)
#include <onnxruntime_c_api.h>
#elif __has_include(<onnxruntime/onnxruntime_c_api.h>)
#include <onnxruntime/onnxruntime_c_api.h>
#else
#include <onnxruntime/core/session/onnxruntime_c_api.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "exchange.h"

// Null in a build without it. The flag asks for fast arithmetic, and before 1.20 for an arena.
extern "C" __attribute__((weak)) OrtStatus* OrtSessionOptionsAppendExecutionProvider_ACL(
    OrtSessionOptions*, bool);

namespace {

struct Type {
  std::string name;
  size_t bytes;
};

// By ONNX's numbers, as older headers lack the later names.
const Type kTypes[] = {
    {"", 0},          {"float32", 4},       {"uint8", 1},           {"int8", 1},
    {"uint16", 2},    {"int16", 2},         {"int32", 4},           {"int64", 8},
    {"string", 0},    {"bool", 1},          {"float16", 2},         {"float64", 8},
    {"uint32", 4},    {"uint64", 8},        {"complex64", 8},       {"complex128", 16},
    {"bfloat16", 2},  {"float8_e4m3fn", 1}, {"float8_e4m3fnuz", 1}, {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
};

const OrtApi* api;
OrtAllocator* allocator;
std::string outputs_file;

void check(OrtStatus* status) {
  if (status) throw std::runtime_error(api->GetErrorMessage(status));
}

OrtValue* value_of(const exchange::Tensor& tensor) {
  auto type = std::find_if(std::begin(kTypes), std::end(kTypes),
                           [&](const Type& each) { return each.name == tensor.type; });
  if (type == std::end(kTypes)) {
    throw std::runtime_error("crossarm cannot pass " + tensor.name + " as " + tensor.type);
  }
  OrtValue* value;
  check(api->CreateTensorAsOrtValue(allocator, tensor.shape.data(), tensor.shape.size(),
                                    ONNXTensorElementDataType(type - kTypes), &value));
  if (tensor.type == "string") {
    const std::vector<std::string> texts = tensor.texts();
    std::vector<const char*> starts;
    for (const std::string& each : texts) starts.push_back(each.c_str());
    check(api->FillStringTensor(value, starts.data(), starts.size()));
  } else {
    void* data;
    check(api->GetTensorMutableData(value, &data));
    std::copy(tensor.data.begin(), tensor.data.end(), static_cast<char*>(data));
  }
  return value;
}

std::string texts_of(const OrtValue* value, size_t count) {
  size_t bytes;
  check(api->GetStringTensorDataLength(value, &bytes));
  std::string joined(bytes, '\0'), ended;
  std::vector<size_t> starts(count + 1, bytes);
  check(api->GetStringTensorContent(value, joined.data(), bytes, starts.data(), count));
  for (size_t i = 0; i < count; ++i) {
    ended.append(joined, starts[i], starts[i + 1] - starts[i]).push_back('\0');
  }
  return ended;
}

void add_tensor(exchange::Message& answer, const std::string& name, OrtValue* value) {
  OrtTensorTypeAndShapeInfo* info;
  ONNXTensorElementDataType number;
  size_t rank, count;
  check(api->GetTensorTypeAndShape(value, &info));
  check(api->GetTensorElementType(info, &number));
  check(api->GetTensorShapeElementCount(info, &count));
  check(api->GetDimensionsCount(info, &rank));
  std::vector<int64_t> shape(rank);
  check(api->GetDimensions(info, shape.data(), rank));
  if (size_t(number) >= std::size(kTypes)) {
    throw std::runtime_error("crossarm cannot read " + name + ", of ONNX's element type " +
                             std::to_string(number));
  }
  const Type& type = kTypes[number];
  if (type.name == "string") {
    const std::string texts = texts_of(value, count);
    answer.add(name, type.name, shape, texts.data(), texts.size());
  } else {
    void* data;
    check(api->GetTensorMutableData(value, &data));
    answer.add(name, type.name, shape, data, count * type.bytes);
  }
}

// To the C API a map has two parts: its keys, in order, and its values.
void add_flattened(exchange::Message& answer, const std::string& name, OrtValue* value) {
#if ORT_API_VERSION >= 10
  int is_there = 0;
  if (value) check(api->HasValue(value, &is_there));
  if (!is_there) return;
#endif
  ONNXType kind;
  check(api->GetValueType(value, &kind));
  if (kind == ONNX_TYPE_TENSOR) return add_tensor(answer, name, value);
  size_t count;
  check(api->GetValueCount(value, &count));
  for (size_t i = 0; i < count; ++i) {
    OrtValue* part;
    check(api->GetValue(value, int(i), allocator, &part));
    add_flattened(answer, name + "[" + std::to_string(i) + "]", part);
    api->ReleaseValue(part);
  }
}

OrtSessionOptions* options_for(const exchange::Message& given) {
  OrtSessionOptions* options;
  check(api->CreateSessionOptions(&options));
  check(api->SetIntraOpNumThreads(options, std::stoi(given.facts.at("threads"))));
#if ORT_API_VERSION >= 5
  check(api->AddSessionConfigEntry(options, "session.intra_op.allow_spinning", "0"));
#endif
  if (OrtSessionOptionsAppendExecutionProvider_ACL) {
    check(OrtSessionOptionsAppendExecutionProvider_ACL(options, false));
    check(api->EnableProfiling(options, outputs_file.c_str()));
  }
  return options;
}

// It says which provider ran each node.
std::string profile_of(OrtSession* session) {
  char* path;
  check(api->SessionEndProfiling(session, allocator, &path));
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path);
  return text.str();
}

exchange::Message run(const std::string& model, const exchange::Message& given) {
  exchange::Message answer;
  answer.facts["version"] = OrtGetApiBase()->GetVersionString();
  if (!(api = OrtGetApiBase()->GetApi(ORT_API_VERSION))) {
    throw std::runtime_error("its headers are newer than its library");
  }
  OrtEnv* env;
  OrtSession* session;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "crossarm", &env));  // an error is returned too
  check(api->GetAllocatorWithDefaultOptions(&allocator));
  OrtSessionOptions* options = options_for(given);
  check(api->CreateSession(env, model.c_str(), options, &session));

  std::vector<const char*> input_names;
  std::vector<OrtValue*> inputs;
  for (const exchange::Tensor& each : given.tensors) {
    input_names.push_back(each.name.c_str());
    inputs.push_back(value_of(each));
  }
  size_t count;
  check(api->SessionGetOutputCount(session, &count));
  std::vector<char*> names(count);
  std::vector<OrtValue*> outputs(count);
  for (size_t i = 0; i < count; ++i) {
    check(api->SessionGetOutputName(session, i, allocator, &names[i]));
  }
  {
    exchange::Counted counted;
    check(api->Run(session, nullptr, input_names.data(), inputs.data(), inputs.size(),
                   names.data(), count, outputs.data()));
  }
  for (size_t i = 0; i < count; ++i) {
    add_flattened(answer, names[i], outputs[i]);
    if (outputs[i]) api->ReleaseValue(outputs[i]);
  }
  if (OrtSessionOptionsAppendExecutionProvider_ACL) answer.facts["profile"] = profile_of(session);
  // A heap that a kernel has damaged often shows only here.
  for (OrtValue* each : inputs) api->ReleaseValue(each);
  api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(env);
  return answer;
}

}  // namespace

int main(int argc, char** argv) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);  // from 1.29, its makers' builds report to Microsoft
  outputs_file = argv[argc - 1];
  return exchange::serve(argc, argv, run);
}
