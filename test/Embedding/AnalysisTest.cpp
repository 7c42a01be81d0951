//===- AnalysisTest.cpp - Asking about a plan -----------------------------===//

#include "Compiler.h"

#include "smem/Analysis/AllocationAnalysis.h"
#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;

namespace {

struct Queries : Compiler {
  void SetUp() override { parse(kKernel); }

  std::string getLive(const AllocationAnalysis &plan, StringRef id) {
    std::string names;
    for (const PlacedBuffer &buffer : plan.getLiveBuffers(find(id)))
      names += buffer.site->op->getAttrOfType<StringAttr>("id").str() + " ";
    return names;
  }
};

TEST_F(Queries, AgreeWithThePassAndChangeNothing) {
  std::string before = print();
  std::vector<int64_t> offsets;
  {
    AllocationAnalysis plan(*module);
    ASSERT_TRUE(plan.isValid());
    EXPECT_FALSE(plan.isRecorded());
    EXPECT_EQ(plan.getFrameSize(module->lookupSymbol("kernel")), 272);
    EXPECT_EQ(plan.getLowerBound(module->lookupSymbol("kernel")), 272);
    EXPECT_EQ(plan.getFrameSize(module->lookupSymbol("helper")), 32);
    EXPECT_EQ(plan.getBuffersIn(module->lookupSymbol("kernel")).size(), 4U);
    for (StringRef id : {"kept", "a", "b", "call"})
      offsets.push_back(plan.getBuffersOf(find(id)).front().offset);
  }
  EXPECT_EQ(print(), before);
  ASSERT_TRUE(run("smem-allocate"));
  for (auto [id, offset] :
       llvm::zip(std::array{"kept", "a", "b", "call"}, offsets))
    EXPECT_EQ(find(id)->getAttrOfType<IntegerAttr>(kOffsetAttr).getInt(),
              offset);
}

TEST_F(Queries, FollowViewsToOneBuffer) {
  AllocationAnalysis plan(*module);
  std::optional<PlacedBuffer> buffer =
      plan.getBuffer(find("view")->getResult(0));
  ASSERT_TRUE(buffer);
  EXPECT_EQ(buffer->site->op, find("a"));
  EXPECT_EQ(buffer->size, 256);
  EXPECT_FALSE(plan.getBuffer(find("either")->getResult(0)));
  EXPECT_FALSE(plan.getBuffer(find("within")->getResult(0)));
}

TEST_F(Queries, GiveTheLiveBuffersAtAnyOp) {
  AllocationAnalysis plan(*module);
  EXPECT_EQ(getLive(plan, "view"), "");
  EXPECT_EQ(getLive(plan, "within"), "kept a ");
  EXPECT_EQ(getLive(plan, "read"), "kept a ");
  EXPECT_EQ(getLive(plan, "between"), "kept ");
  EXPECT_EQ(getLive(plan, "write"), "kept b ");
  EXPECT_EQ(getLive(plan, "call"), "kept call ");
  EXPECT_TRUE(plan.getLiveBuffers(*module).empty());
}

TEST_F(Queries, NameTheBarriersThatAreMissing) {
  auto getMissing = [&] {
    AllocationAnalysis plan(*module);
    std::vector<Operation *> ops;
    for (Insertion insertion : plan.getMissingBarriers())
      ops.push_back(insertion.before);
    return ops;
  };
  EXPECT_EQ(getMissing(), (std::vector{find("write"), find("call")}));
  ASSERT_TRUE(run("smem-allocate,smem-insert-barriers"));
  EXPECT_TRUE(getMissing().empty());
  find("write")->getPrevNode()->erase();
  EXPECT_EQ(getMissing(), std::vector{find("write")});
}

TEST_F(Queries, AnswerForTheRecordedPlan) {
  ASSERT_TRUE(run("smem-allocate{strategy=no-reuse}"));
  AllocationAnalysis plan(*module);
  EXPECT_TRUE(plan.isRecorded());
  EXPECT_EQ(plan.getFrameSize(module->lookupSymbol("kernel")), 560);
}

TEST_F(Queries, TellTooLargeFromInvalid) {
  AllocationAnalysis large(*module, {nullptr, /*capacity=*/271});
  EXPECT_TRUE(large.isValid());
  EXPECT_FALSE(large.fits());
  EXPECT_EQ(messages, "");

  parse(R"(func.func @k(%n: index) {
    %a = memref.alloc(%n) {id = "a"} : memref<?xf32, 3>
    return })");
  AllocationAnalysis invalid(*module);
  EXPECT_FALSE(invalid.isValid());
  EXPECT_NE(messages, "");
  EXPECT_TRUE(invalid.getBuffersOf(find("a")).empty());
}

struct AskingPass : PassWrapper<AskingPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AskingPass)
  explicit AskingPass(int64_t &bytes) : bytes(bytes) {}
  void runOnOperation() override {
    bytes = getAnalysis<AllocationAnalysis>().getFrameSize(
        getOperation().lookupSymbol("kernel"));
  }
  int64_t &bytes;
};

TEST_F(Queries, WorkInAPass) {
  int64_t bytes = 0;
  PassManager manager(&context);
  manager.addPass(std::make_unique<AskingPass>(bytes));
  ASSERT_TRUE(succeeded(manager.run(*module)));
  EXPECT_EQ(bytes, 272);
}

TEST(QueriesWithoutModels, AreRefused) {
  MLIRContext context;
  std::string message;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &found) { message = found.str(); });
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  EXPECT_FALSE(AllocationAnalysis(*module).isValid());
  EXPECT_TRUE(StringRef(message).contains("smem::registerDialects"));
}

} // namespace
