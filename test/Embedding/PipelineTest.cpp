//===- PipelineTest.cpp - The passes within another compiler --------------===//

#include "Compiler.h"

#include "smem/Analysis/Allocation.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Models/Scratch.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace smem;

namespace {

using Pipeline = Compiler;

TEST_F(Pipeline, GivesTheSameResultOnAnyThreads) {
  std::string text;
  for (unsigned index = 0; index < 64; ++index)
    text += "gpu.module @m" + std::to_string(index) + " {" + kKernel + "}";
  std::vector<std::string> results;
  for (bool isThreaded : {true, false}) {
    context.enableMultithreading(isThreaded);
    parse(text);
    ASSERT_TRUE(run("gpu.module(smem-pipeline)")) << messages;
    results.push_back(print());
  }
  EXPECT_EQ(results[0], results[1]);
  // Each module has a kernel and the function that it calls.
  EXPECT_EQ(StringRef(results[0]).count("smem.lowered"), 2 * 64U);
}

TEST_F(Pipeline, GoesOnFromBytecode) {
  parse(kKernel);
  ASSERT_TRUE(run("smem-pipeline{target=sm_90}"));
  std::string expected = print();
  parse(kKernel);
  for (StringRef pass : {"smem-allocate{target=sm_90}", "smem-insert-barriers",
                         "smem-verify", "smem-lower"}) {
    std::string bytes;
    llvm::raw_string_ostream stream(bytes);
    ASSERT_TRUE(succeeded(writeBytecodeToFile(*module, stream)));
    parse(bytes);
    ASSERT_TRUE(run(pass)) << messages;
  }
  EXPECT_EQ(print(), expected);
}

TEST_F(Pipeline, TellsDoesNotFitFromAFailure) {
  std::optional<DoesNotFit> excess;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &found) { excess = DoesNotFit::read(found); });
  parse(kKernel);
  EXPECT_FALSE(run("smem-pipeline{capacity=271}"));
  ASSERT_TRUE(excess);
  EXPECT_EQ(excess->needed, 272);
  EXPECT_EQ(excess->peak.size(), 2U);
  EXPECT_FALSE(run("smem-pipeline{target=none}"));
  EXPECT_FALSE(excess);
}

TEST_F(Pipeline, TakesATargetOfTheCompiler) {
  Target target = *lookupTarget("sm_80");
  target.name = "small";
  target.bytesPerBlock = target.staticBytesPerBlock = 271;
  ASSERT_EQ(registerTarget(target), std::nullopt);
  parse(kKernel);
  EXPECT_FALSE(run("smem-pipeline{target=small}"));
  EXPECT_TRUE(StringRef(messages).starts_with("kernel does not fit"));

  EXPECT_EQ(registerTarget(target), std::nullopt);
  target.bytesPerBlock = target.staticBytesPerBlock = 272;
  EXPECT_EQ(registerTarget(target),
            "target 'small' is registered with other figures");
  target.name = "sm_80a";
  EXPECT_EQ(registerTarget(target), "target 'sm_80a' is built in");
  target.name = "enough";
  ASSERT_EQ(registerTarget(target), std::nullopt);
  EXPECT_TRUE(run("smem-pipeline{target=enough objective=occupancy}"));
  target.granule = 0;
  EXPECT_TRUE(StringRef(*registerTarget(target)).starts_with("granule of"));
}

constexpr const char *kReductions = R"(func.func @k() attributes {gpu.kernel} {
  "my.reduce"() {id = "first"} : () -> ()
  "my.reduce"() {id = "second"} : () -> ()
  return })";

ScratchCallbacks giveEachReduction(Scratch wanted) {
  return {[=](Operation *op, SmallVectorImpl<Scratch> &scratch) {
    if (op->getName().getStringRef() == "my.reduce")
      scratch.push_back(wanted);
  }};
}

TEST_F(Pipeline, TakesScratchFromACallback) {
  ScratchCallbacks callbacks = giveEachReduction({128});
  setScratchCallbacks(context, callbacks);
  parse(kReductions);
  ASSERT_TRUE(run("smem-allocate,smem-insert-barriers,smem-verify"));
  EXPECT_EQ(getArenaSize(module->lookupSymbol("k")), 128);
  EXPECT_TRUE(isa<gpu::BarrierOp>(find("second")->getPrevNode()));

  std::string planned = print();
  EXPECT_FALSE(run("smem-lower"));
  EXPECT_TRUE(StringRef(messages).contains("no callback to attach"))
      << messages;
  EXPECT_EQ(print(), planned);

  callbacks.attachScratch = [](OpBuilder &, Operation *op, ValueRange bytes) {
    op->setOperands(bytes);
  };
  setScratchCallbacks(context, callbacks);
  ASSERT_TRUE(run("smem-lower"));
  EXPECT_EQ(
      cast<MemRefType>(find("first")->getOperand(0).getType()).getNumElements(),
      128);
}

TEST_F(Pipeline, RefusesScratchThatCannotExist) {
  for (Scratch wrong :
       {Scratch{-1}, Scratch{8, 0}, Scratch{8, 24}, Scratch{INT64_MAX}}) {
    setScratchCallbacks(context, giveEachReduction(wrong));
    parse(kReductions);
    EXPECT_FALSE(run("smem-allocate")) << wrong.size << " " << wrong.alignment;
  }
}

} // namespace
