//===- CheckTest.cpp - Bad problems and bad placements --------------------===//

#include "Oracle.h"

#include <gtest/gtest.h>

using namespace smem::solver;
using namespace smem::solver::test;
using Kind = Error::Kind;

static void expectError(const std::optional<Error> &error, Kind kind,
                        const std::string &message,
                        const std::vector<unsigned> &buffers) {
  ASSERT_TRUE(error) << message;
  EXPECT_EQ(error->kind, kind) << message;
  EXPECT_EQ(error->message, message);
  EXPECT_EQ(error->buffers, buffers) << message;
}

static void expectRejected(const Problem &problem, Kind kind,
                           const std::string &message,
                           const std::vector<unsigned> &buffers) {
  expectError(checkProblem(problem), kind, message, buffers);
  expectError(std::get<Error>(solve(problem)), kind, message, buffers);
}

static void expectBadBuffer(const Buffer &buffer, Kind kind,
                            const std::string &message) {
  expectRejected({{makeBuffer(4), buffer}}, kind, message, {1});
}

TEST(CheckProblem, RejectsBadBuffers) {
  expectBadBuffer(makeBuffer(-1), Kind::InvalidBuffer, "size -1 is negative");
  expectBadBuffer(makeBuffer(4, {}, 0), Kind::InvalidBuffer,
                  "alignment 0 is below 1");
  expectBadBuffer(makeBuffer(4, {{2, 2}}), Kind::InvalidBuffer,
                  "lifetime interval [2, 2) is empty");
  expectBadBuffer(
      makeBuffer(4, {{0, 3}, {2, 5}}), Kind::InvalidBuffer,
      "lifetime interval [2, 5) starts before the previous one ends");
  EXPECT_FALSE(checkProblem({{makeBuffer(4, {{0, 3}, {3, 5}}, 3)}}));
}

TEST(CheckProblem, RejectsBadConflicts) {
  expectRejected({{makeBuffer(4)}, {{0, 1}}}, Kind::InvalidBuffer,
                 "a conflict names a buffer that does not exist", {});
  expectRejected({{makeBuffer(4)}, {{0, 0}}}, Kind::InvalidBuffer,
                 "buffer conflicts with itself", {0});
  EXPECT_FALSE(
      checkProblem({{makeBuffer(4), makeBuffer(4)}, {{0, 1}, {1, 0}, {0, 1}}}));
}

TEST(CheckProblem, RejectsBadPins) {
  expectBadBuffer(makeBuffer(4, {}, 1, -4), Kind::InvalidPin,
                  "pinned offset -4 is negative");
  expectBadBuffer(makeBuffer(4, {}, 16, 8), Kind::InvalidPin,
                  "pinned offset 8 is not a multiple of the alignment 16");

  Problem problem{{makeBuffer(8, {{0, 2}}, 1, 0), makeBuffer(8, {{0, 9}}),
                   makeBuffer(8, {{2, 4}}, 1, 7)}};
  EXPECT_FALSE(checkProblem(problem));
  std::string message =
      "conflicting buffers are pinned at overlapping bytes [0, 8) and [7, 15)";
  expectRejected({problem.buffers, {{2, 0}}}, Kind::InvalidPin, message,
                 {0, 2});
  problem.buffers[0].lifetime.push_back({3, 4});
  expectRejected(problem, Kind::InvalidPin, message, {0, 2});
}

TEST(CheckProblem, RejectsOverflow) {
  std::string message = "the total size of the buffers overflows 64 bits";
  expectBadBuffer(makeBuffer(INT64_MAX - 2), Kind::Overflow, message);
  expectBadBuffer(makeBuffer(1, {}, INT64_MAX), Kind::Overflow, message);
  expectBadBuffer(makeBuffer(1, {}, 1, INT64_MAX - 2), Kind::Overflow,
                  "the highest pinned offset plus " + message);
  expectBadBuffer(
      makeBuffer(1, {}, 1, INT64_MAX), Kind::Overflow,
      "pinned offset 9223372036854775807 plus size 1 overflows 64 bits");
  EXPECT_EQ(solveWith({{makeBuffer(INT64_MAX - 1)}}).peak, INT64_MAX - 1);
}

TEST(CheckOptions, RejectsAnUnknownStrategy) {
  expectError(std::get<Error>(solve({}, {"fastest"})), Kind::UnknownStrategy,
              "unknown strategy 'fastest'; expected one of: auto, exact, "
              "coloring, best-fit, hill-climb, storage-groups, no-reuse",
              {});
}

TEST(CheckPlacement, RejectsABufferLiftedOntoAThird) {
  Problem problem{{makeBuffer(8, {{0, 2}}), makeBuffer(8, {{1, 4}}),
                   makeBuffer(4, {{3, 5}})}};
  EXPECT_FALSE(checkPlacement(problem, {0, 12, 8}));
  expectError(checkPlacement(problem, {0, 8, 10}), Kind::InvalidPlacement,
              "conflicting buffers are placed at overlapping bytes [8, 16) and "
              "[10, 14)",
              {1, 2});
}

TEST(CheckPlacement, RejectsBadOffsets) {
  Problem problem{{makeBuffer(8, {}, 4), makeBuffer(8, {}, 1, 3)}};
  problem.capacity = 1;
  EXPECT_FALSE(checkPlacement(problem, {4, 3}));
  expectError(checkPlacement(problem, {4, 3, 0}), Kind::InvalidPlacement,
              "there are 3 offsets for 2 buffers", {});
  expectError(checkPlacement(problem, {-4, 3}), Kind::InvalidPlacement,
              "offset -4 is negative", {0});
  expectError(checkPlacement(problem, {2, 3}), Kind::InvalidPlacement,
              "offset 2 is not a multiple of the alignment 4", {0});
  expectError(checkPlacement(problem, {4, 0}), Kind::InvalidPlacement,
              "offset 0 is not the pinned offset 3", {1});
  expectError(checkPlacement(problem, {INT64_MAX - 3, 3}), Kind::Overflow,
              "offset 9223372036854775804 plus size 8 overflows 64 bits", {0});
}

TEST(CheckPlacement, RejectsABadProblem) {
  expectError(checkPlacement({{makeBuffer(4, {}, 0)}}, {0}),
              Kind::InvalidBuffer, "alignment 0 is below 1", {0});
}

static Buffer makeWindowed(std::vector<Window> windows) {
  Buffer buffer = makeBuffer(8, {{0, 2}, {6, 8}});
  buffer.windows = std::move(windows);
  return buffer;
}

TEST(CheckProblem, RejectsBadWindows) {
  auto expectBad = [](std::vector<Window> windows, const std::string &fault) {
    expectBadBuffer(makeWindowed(std::move(windows)), Kind::InvalidBuffer,
                    "the window at " + fault);
  };
  expectBad({{{3, 3}, {0, 4}}}, "[3, 3) is empty");
  expectBad({{{2, 7}, {0, 4}}}, "[2, 7) meets the lifetime");
  expectBad({{{2, 5}, {0, 4}}, {{4, 6}, {0, 4}}},
            "[4, 6) starts before the previous one ends");
  expectBad({{{2, 6}, {4, 9}}},
            "[2, 6) has the bytes [4, 9), which are not a part of the buffer");
  EXPECT_FALSE(checkProblem({{makeWindowed({{{2, 6}, {4, 8}}})}}));
}

TEST(CheckProblem, RejectsBadSharedOffsets) {
  Problem valid{{makeBuffer(4, {{0, 2}}, 2), makeBuffer(4, {{2, 4}}, 3),
                 makeBuffer(4, {{4, 6}})},
                {},
                {},
                {{0, 1}, {1, 2}}};
  EXPECT_FALSE(checkProblem(valid));
  const std::string tied = "buffers that must share an offset ";

  Problem problem = valid;
  problem.sameOffset.emplace_back(0, 3);
  expectRejected(problem, Kind::InvalidBuffer,
                 "a shared offset names a buffer that does not exist", {});
  problem = valid;
  problem.conflicts = {{2, 0}};
  expectRejected(problem, Kind::InvalidBuffer,
                 tied + "are listed as a conflict", {0, 2});
  problem = valid;
  problem.buffers[2].lifetime = {{1, 2}};
  expectRejected(problem, Kind::InvalidBuffer, tied + "are both live at time 1",
                 {0, 2});
  problem = valid;
  problem.buffers[2].pinnedOffset = 4;
  expectRejected(problem, Kind::InvalidPin,
                 "pinned offset 4 is not a multiple of the alignment 3", {1});
  problem.buffers[0].pinnedOffset = 6;
  expectRejected(problem, Kind::InvalidPin, tied + "have different pins",
                 {0, 2});
  problem = valid;
  problem.buffers[0].alignment = int64_t{1} << 62;
  expectRejected(problem, Kind::Overflow,
                 "the total size of the buffers overflows 64 bits", {1});
  expectError(checkPlacement(valid, {0, 0, 6}), Kind::InvalidPlacement,
              tied + "are placed at 0 and 6", {1, 2});
}
