//===- StandIns.cpp - Dialects that let Triton's IR pass through ----------===//
//
// MLIR keeps a type of an unknown dialect as text, and prints it with `#shared`
// still in it but without the line that defines that alias. Only the parser can
// look an alias up, so these dialects spell them out while it runs.
//
//===----------------------------------------------------------------------===//

#include "TritonModel.h"
#include "WorkingCopy.h"

#include "smem/Models/Plan.h"
#include "smem/Triton/Passes.h"
#include "smem/Triton/Replan.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;

/// Aliases that use each other could otherwise grow without bound.
static constexpr size_t kMaxSpeltOut = 1 << 16;

/// Passes over a token that cannot name an alias.
static ParseResult skipToken(AsmParser &parser, StringRef rest) {
  StringRef keyword;
  std::string text;
  StringAttr symbol;
  if (succeeded(parser.parseOptionalKeyword(&keyword)) ||
      succeeded(parser.parseOptionalComma()) ||
      succeeded(parser.parseOptionalEqual()) ||
      succeeded(parser.parseOptionalLess()) ||
      succeeded(parser.parseOptionalGreater()) ||
      succeeded(parser.parseOptionalLBrace()) ||
      succeeded(parser.parseOptionalRBrace()) ||
      succeeded(parser.parseOptionalLSquare()) ||
      succeeded(parser.parseOptionalRSquare()) ||
      succeeded(parser.parseOptionalLParen()) ||
      succeeded(parser.parseOptionalRParen()) ||
      succeeded(parser.parseOptionalColon()) ||
      succeeded(parser.parseOptionalArrow()) ||
      succeeded(parser.parseOptionalPlus()) ||
      succeeded(parser.parseOptionalMinus()) ||
      succeeded(parser.parseOptionalStar()) ||
      succeeded(parser.parseOptionalQuestion()) ||
      succeeded(parser.parseOptionalVerticalBar()) ||
      succeeded(parser.parseOptionalString(&text)) ||
      succeeded(parser.parseOptionalSymbolName(symbol)))
    return success();
  if (double real = 0; rest.drop_while(llvm::isDigit).starts_with("."))
    return parser.parseFloat(real);
  APInt integer;
  return parser.parseInteger(integer);
}

/// The text of the type or attribute that `parser` is at.
static FailureOr<std::string> spellOut(DialectAsmParser &parser) {
  StringRef rest = parser.getFullSymbolSpec();
  std::string text;
  llvm::raw_string_ostream out(text);
  auto advance = [&] {
    size_t length = parser.getCurrentLocation().getPointer() - rest.data();
    StringRef passed = rest.take_front(length);
    rest = rest.substr(length);
    return passed;
  };
  for (out << advance(); rest.find_first_of("#!") != StringRef::npos;) {
    Attribute attribute;
    Type type;
    if (rest.front() == '#'   ? parser.parseAttribute(attribute)
        : rest.front() == '!' ? parser.parseType(type)
                              : skipToken(parser, rest))
      return failure();
    StringRef passed = advance();
    if (attribute)
      out << attribute;
    else if (type)
      out << type;
    else
      out << passed;
    if (text.size() > kMaxSpeltOut)
      return parser.emitError(parser.getNameLoc())
             << "with its aliases spelt out, this is longer than the limit of "
             << kMaxSpeltOut << " characters";
  }
  out << rest;
  return text;
}

namespace {

class StandIn : public Dialect {
public:
  StandIn(StringRef name, MLIRContext *context, TypeID id)
      : Dialect(name, context, id) {
    allowUnknownOperations();
    allowUnknownTypes();
  }

  Type parseType(DialectAsmParser &parser) const override {
    FailureOr<std::string> text = spellOut(parser);
    return failed(text) ? Type() : OpaqueType::get(getName(), *text);
  }

  Attribute parseAttribute(DialectAsmParser &parser, Type type) const override {
    FailureOr<std::string> text = spellOut(parser);
    return failed(text)
               ? Attribute()
               : OpaqueAttr::get(getName(), *text,
                                 type ? type : NoneType::get(getContext()));
  }

private:
  StringAttr getName() const {
    return StringAttr::get(getContext(), getNamespace());
  }
};

struct TritonPlan : ForeignPlanInterface {
  using ForeignPlanInterface::ForeignPlanInterface;

  StringRef getPlanningPass() const override { return "smem-triton-replan"; }
  LogicalResult verifyPlan(Operation *top) const override {
    if (auto module = dyn_cast<ModuleOp>(top))
      return triton::verifyPlan(module);
    return refuse(top);
  }
  LogicalResult withModel(
      Operation *top,
      function_ref<LogicalResult(Model &, Operation *)> use) const override {
    auto module = dyn_cast<ModuleOp>(top);
    if (!module)
      return refuse(top);
    FailureOr<triton::WorkingCopy> copy = triton::copyWithSizes(module);
    if (failed(copy))
      return failure();
    triton::TritonModel model(*copy->module);
    return use(model, *copy->module);
  }
  FailureOr<report::Report>
  describePlan(Operation *top, const Target *target,
               std::optional<int64_t> capacity,
               std::optional<int64_t> registers) const override {
    AllocationOptions options{target, capacity};
    options.registersPerThread = registers;
    if (auto module = dyn_cast<ModuleOp>(top))
      return triton::describePlan(module, options);
    return refuse(top);
  }

  static InFlightDiagnostic refuse(Operation *top) {
    return emitError(top->getLoc(), "Triton's plan is that of a whole module");
  }
};

} // namespace

/// `id` must be this dialect's alone.
static void addStandIn(DialectRegistry &registry, StringRef name, TypeID id) {
  registry.insert(id, name, [name, id](MLIRContext *context) {
    return context->getOrLoadDialect(name, id, [&] {
      auto dialect = std::make_unique<StandIn>(name, context, id);
      if (name == "ttg")
        dialect->addInterfaces<TritonPlan>();
      return dialect;
    });
  });
}

void triton::registerStandIns(DialectRegistry &registry) {
  static constexpr std::array kNames = {"amdg", "gluon", "nvws", "tt",
                                        "ttg",  "tti",   "ttng"};
  static std::array<SelfOwningTypeID, kNames.size()> ids;
  for (auto [name, id] : llvm::zip(kNames, ids))
    addStandIn(registry, name, id);
}

void triton::registerUpstreamStandIns(DialectRegistry &registry) {
  static SelfOwningTypeID id;
  addStandIn(registry, "llvm", id);
}
