//===- Static.cpp - The static runtime, on arrays -------------------------===//

#include "Tools.h"

#include "smem/Execution/StaticRuntime.h"
#include "smem/Report/Files.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace smem;
using namespace smem::python;

namespace {

using InputArray = nb::ndarray<nb::ro, nb::device::cpu>;

struct Module {
  std::shared_ptr<const StaticModule> compiled;
  /// For the names in reports.
  std::string text, name;
};

struct Runtime {
  explicit Runtime(const Module &module)
      : runtime(module.compiled), module(module) {}
  StaticRuntime runtime;
  Module module;
};

} // namespace

/// NumPy has no `bf16`, so its bits come as `uint16`.
static nb::dlpack::dtype getDtype(ElementType type) {
  using Code = nb::dlpack::dtype_code;
  Code code = type == ElementType::I1    ? Code::Bool
              : type <= ElementType::I64 ? Code::Int
              : type == ElementType::BF16 || type >= ElementType::U8
                  ? Code::UInt
                  : Code::Float;
  return {static_cast<uint8_t>(code),
          static_cast<uint8_t>(8 * getByteSize(type)), 1};
}

static void check(llvm::Error error) {
  if (error)
    throw nb::value_error(
        json::fixUTF8(llvm::toString(std::move(error))).c_str());
}

/// `content` is text or bytecode.
static nb::tuple compile(const nb::bytes &content, const std::string &name,
                         const StaticOptions &options) {
  StringRef input(content.c_str(), content.size());
  Module module{nullptr, mlir::isBytecode({input, name}) ? "" : input.str(),
                name};
  std::string reply = runJob([&](Job &job, const ShouldStop &) -> json::Value {
    if (mlir::OwningOpRef<mlir::ModuleOp> source = job.parse(input, name))
      module.compiled = StaticModule::compile(*source, options, module.text);
    return module.compiled ? json::Value(true) : nullptr;
  });
  return nb::make_tuple(reply, std::move(module));
}

static nb::list describeParameters(ArrayRef<Parameter> parameters) {
  nb::list list;
  for (const Parameter &parameter : parameters) {
    nb::list shape;
    for (int64_t size : parameter.shape)
      shape.append(mlir::ShapedType::isDynamic(size)
                       ? nb::none()
                       : nb::object(nb::int_(size)));
    list.append(nb::make_tuple(json::fixUTF8(parameter.name),
                               getName(parameter.type).str(), shape,
                               parameter.isNumber, parameter.isWritten));
  }
  return list;
}

/// Python has given each array its parameter's type, and made sure that those
/// which are written can be.
static std::vector<Tensor> toTensors(const Runtime &self,
                                     const std::vector<InputArray> &arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (auto [array, parameter] :
       llvm::zip(arrays, self.module.compiled->getArguments())) {
    if (array.dtype() != getDtype(parameter.type))
      throw nb::type_error("an array has the wrong type");
    tensors.push_back(
        {const_cast<void *>(array.data()),
         parameter.type,
         {array.shape_ptr(), array.shape_ptr() + array.ndim()},
         {array.stride_ptr(), array.stride_ptr() + array.ndim()}});
  }
  return tensors;
}

static nb::object toArray(const Tensor &result, const nb::list &arguments) {
  using Owner = std::shared_ptr<const void>;
  nb::object owner =
      result.argument
          ? nb::object(arguments[*result.argument])
          : nb::capsule(new Owner(result.owner), [](void *held) noexcept {
              delete static_cast<Owner *>(held);
            });
  SmallVector<size_t, 8> shape(result.shape.begin(), result.shape.end());
  if (result.isWritable &&
      (!result.argument ||
       nb::cast<bool>(owner.attr("flags").attr("writeable"))))
    return nb::cast(
        nb::ndarray<nb::numpy>(result.data, shape.size(), shape.data(), owner,
                               result.strides.data(), getDtype(result.type)));
  return nb::cast(nb::ndarray<nb::numpy, nb::ro>(
      result.data, shape.size(), shape.data(), owner, result.strides.data(),
      getDtype(result.type)));
}

static nb::list runModel(Runtime &self, const nb::list &arguments) {
  auto arrays = nb::cast<std::vector<InputArray>>(arguments, /*convert=*/false);
  std::vector<Tensor> tensors = toTensors(self, arrays);
  check([&] {
    nb::gil_scoped_release released;
    return self.runtime.run(tensors);
  }());
  nb::list results;
  for (const Tensor &result : self.runtime.getResults())
    results.append(toArray(result, arguments));
  return results;
}

static nb::tuple profile(Runtime &self, const std::vector<InputArray> &arrays,
                         unsigned runs) {
  std::vector<Tensor> tensors = toTensors(self, arrays);
  llvm::Expected<Profile> measured = [&] {
    nb::gil_scoped_release released;
    return self.runtime.profile(tensors, runs);
  }();
  check(measured.takeError());
  nb::list ops;
  for (const Profile::Op &op : measured->ops) {
    report::SourceLine place =
        op.location.empty() ? report::SourceLine() : op.location.front();
    ops.append(nb::make_tuple(op.name, json::fixUTF8(place.file), place.line,
                              place.column, op.seconds));
  }
  return nb::make_tuple(ops, measured->kinds, measured->seconds,
                        measured->setUpSeconds);
}

void python::bindStatic(nb::module_ &module) {
  nb::class_<StaticOptions>(module, "StaticOptions")
      .def(nb::init<>())
      .def_rw("function", &StaticOptions::function)
      .def_rw("manage_outputs", &StaticOptions::managesOutputs)
      .def_rw("copy_results", &StaticOptions::copiesResults)
      .def_rw("strategy", &StaticOptions::strategy)
      .def_rw("effort", &StaticOptions::effort)
      .def_rw("fuse", &StaticOptions::fuses)
      .def_rw("rewrite", &StaticOptions::rewrites)
      .def_rw("check_overlap", &StaticOptions::checksOverlap)
      .def_rw("use_heap", &StaticOptions::usesHeap);
  nb::class_<Module>(module, "StaticModule")
      .def("get_arguments",
           [](const Module &self) {
             return describeParameters(self.compiled->getArguments());
           })
      .def("get_results", [](const Module &self) {
        return describeParameters(self.compiled->getResults());
      });
  module.def("compile_static", compile);
  nb::class_<Runtime>(module, "StaticRuntime")
      .def(nb::init<const Module &>())
      .def("run", runModel)
      .def("profile", profile)
      .def("release",
           [](Runtime &self) { check(self.runtime.releaseOutputs()); })
      .def("check_for_leaks",
           [](const Runtime &self) { check(self.runtime.checkForLeaks()); })
      .def("get_figures",
           [](const Runtime &self) {
             SlabFigures f = self.runtime.getFigures();
             return nb::make_tuple(f.bytes, f.lowerBound, f.outputBytes,
                                   f.managedBytes, f.buffers, f.reusedBuffers);
           })
      .def("describe", [](const Runtime &self) {
        report::Report described = self.runtime.describe();
        report::addSourceText(described,
                              {{self.module.name, self.module.text}});
        return described;
      });
}
