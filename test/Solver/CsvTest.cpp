//===- CsvTest.cpp - Reading and writing CSV ------------------------------===//

#include "smem/Solver/Csv.h"
#include "Oracle.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace smem::solver;
using namespace smem::solver::test;

/// The text as it is written back, or the error.
static std::string rewrite(const std::string &text) {
  auto result = readCsv(text);
  if (const auto *error = std::get_if<CsvError>(&result))
    return std::to_string(error->line) + ":" + std::to_string(error->column) +
           ": " + error->message;
  return writeCsv(std::get<Table>(result));
}

TEST(Csv, ReadsFilesAsPeopleSaveThem) {
  const std::string clean =
      "id,lower,upper,size\na b,0,3,4\n\"c,\"\"d\",-2,9,16\n";
  for (const char *text : {
           "id,lower,upper,size\r\na b,0,3,4\r\n\"c,\"\"d\",-2,9,16",
           "id,lower,upper,size\ra b,0,3,4\r\"c,\"\"d\",-2,9,16\r",
           "\xEF\xBB\xBF\"ID\";Lower;UPPER;Size\na b;0;3;4\nc,\"d;-2;9;16\n",
           "id\tlower\tupper\tsize\t\na b\t0\t3\t4\t\nc,\"d\t-2\t9\t16\t\t\n",
           "\nid , lower , upper , size\n\n a b\xC2\xA0, \"0\" ,\t3,+4\n,,,\n"
           "\"c,\"\"d\",-2e0,9.0,1.6000E+01\n\n",
           "Model 7, size study\nsep=;\n;;;\nid;lower;upper;size\na b;0;3;4\n"
           "c,\"d;-2;9;16\n",
           "size,note,Buffer ID,end,start\n4,\"x\ny\",a b,2,0\n"
           "16,,\"c,\"\"d\",8,-2\n",
           "id,lower,upper,size,alignment,offset,hint,gaps\na b,0,3,4,,,,\n"
           "\"c,\"\"d\",-2,9,16,1,,-1,4-4\n",
       })
    EXPECT_EQ(rewrite(text), clean) << text;
}

TEST(Csv, ReadsTheWholeModel) {
  auto table = std::get<Table>(readCsv(
      "id,begin,end,size,gaps,offset,hint,alignment,conflicts,same_offset\n"
      "a,0,9,8,6-7@2:4 0-1,,16,4,c,\n"
      "b,10,11,8,,24,,,,a\n"
      "c,5,4,8,,,,,,\n"));
  const Buffer &a = table.problem.buffers[0];
  ASSERT_EQ(a.lifetime.size(), 2U);
  EXPECT_EQ(a.lifetime[0].lower, 2);
  EXPECT_EQ(a.lifetime[1].upper, 10);
  ASSERT_EQ(a.windows.size(), 1U);
  EXPECT_EQ(a.windows[0].time.upper, 8);
  EXPECT_EQ(a.windows[0].bytes.end, 4);
  EXPECT_EQ(
      writeCsv(table, solveWith(table.problem).offsets),
      "id,lower,upper,size,alignment,hint,gaps,conflicts,same_offset,offset\n"
      "a,0,10,8,4,16,0-2 6-8@2:4,c,,24\n"
      "b,10,12,8,1,-1,,,a,24\n"
      "c,5,5,8,1,-1,,,,0\n");
}

TEST(Csv, LocatesWhatIsWrong) {
  const std::string header = "id,lower,upper,size";
  for (const auto &[rest, message] :
       std::vector<std::pair<std::string, std::string>>{
           {",End\n",
            "1:21: the column 'End' says the same as the column 'upper'"},
           {"\n\na,0,1\n", "3:5: this row has 3 fields, but the header has 4"},
           {"\na,0,1,1,024\n", "2:9: this row has 5 fields"},
           {"\na,0,1,\"1,024\"\n", "2:7: the size '1,024' is not an integer"},
           {"\na,0,1,1.000\n", "2:7: the size '1.000' is not an integer"},
           {"\na,0,1,1E+06\n", "2:7: the size '1E+06' is not an integer"},
           {"\na,0,1,\x1b[2J\n", "2:7: the size '\\x1b[2J' is not an integer"},
           {"\na,0,1,9223372036854775808\n",
            "2:7: the size '9223372036854775808' does not fit"},
           {"\na,0,1,4.5\n", "2:7: the size '4.5' is not an integer"},
           {"\na,0,1,4\nb,0,1,2\nTotal,0,2,6\n",
            "4:1: this row holds the total"},
           {"\na,0,1,-4\n", "2:7: the size '-4' is below 0"},
           {"\na,,1,4\n", "2:3: the start is missing"},
           {"\na,2,1,4\n", "2:5: the lifetime ends at '1', before it starts"},
           {"\n\"a,0,1,4\n", "2:1: this quote is never closed"},
           {"\n\"a\"b,0,1,4\n", "2:4: text follows a closing quote"},
           {std::string("\na\0", 3), "2:2: a zero byte"},
           {",alignment\na,0,1,4,0\n", "2:9: the alignment '0' is below 1"},
           {",offset\na,0,1,4,-1\n", "2:9: the offset '-1' is below 0"},
           {",gaps\na,0,9,4,1-2 3\n", "2:13: the gap '3' is not of the form"},
           {",gaps\na,0,9,4,3-2\n", "2:9: the gap '3-2' ends before it starts"},
           {",gaps\na,0,9,4,8-10\n", "2:9: the gap '8-10' is not within"},
           {",gaps\na,0,9,4,1-2@0:5\n", "2:9: the gap '1-2@0:5' has a window"},
           {",gaps\na,0,9,4,2-4 1-3\n", "2:9: the gap '2-4' overlaps another"},
           {",conflicts\na,0,9,4,b\n", "2:9: no buffer has the id 'b'"},
           {",conflicts\na,0,9,4,a\n", "2:9: a buffer cannot conflict"},
           {",same_offset\na,0,9,4,\na,0,9,4,a\n", "3:9: several buffers have"},
       })
    EXPECT_EQ(rewrite(header + rest).substr(0, message.size()), message);

  EXPECT_EQ(rewrite("\n").substr(0, 23), "1:1: the input is empty");
  EXPECT_EQ(rewrite("title\nid;lower;size\n").substr(0, 30),
            "2:1: the header lacks 'upper';");
  EXPECT_EQ(rewrite("a,0,1,4\n" + header),
            "1:1: this row comes before the header");
  EXPECT_EQ(rewrite("id,lower,end,size\na,0,9223372036854775807,4"),
            "2:5: the time after 9223372036854775807 does not fit in 64 bits");
}

static std::string writeRandomProblem(Random &random) {
  Problem problem = makeShapedProblem(random, 6);
  std::vector<std::string> ids = {"a", "b\"", "c,", "7", "e;", "f"};
  int64_t peak = solveWith(problem).peak;
  std::string text = writeCsv(makeTable(problem, ids));
  EXPECT_EQ(solveWith(std::get<Table>(readCsv(text)).problem).peak, peak);
  return text;
}

/// Whatever the bytes, there is an error within the text, or a problem that can
/// be written back and that every strategy solves or refuses.
TEST(Csv, SurvivesRandomEdits) {
  const std::vector<std::string> inserts = {",",
                                            ";",
                                            "\t",
                                            "\n",
                                            "\r",
                                            "\"",
                                            " ",
                                            "-",
                                            "@",
                                            ":",
                                            "0",
                                            "7",
                                            "end",
                                            "\xC2",
                                            "\xC2\xA0",
                                            "\xEF\xBB\xBF",
                                            ".0",
                                            "9223372036854775807",
                                            "-9223372036854775808",
                                            "461168601842738790",
                                            "00000000000000000"};
  unsigned numRead = 0;
  for (unsigned seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    Random random(seed);
    const std::string original = writeRandomProblem(random);
    for (unsigned round = 0; round < 40; ++round) {
      std::string text = original;
      for (int64_t n = random.between(1, 3); n > 0; --n)
        text.replace(random.between(0, static_cast<int64_t>(text.size())),
                     random.between(0, 2),
                     inserts[random.between(
                         0, static_cast<int64_t>(inserts.size()) - 1)]);
      SCOPED_TRACE(text);
      auto result = readCsv(text);
      if (const auto *error = std::get_if<CsvError>(&result)) {
        EXPECT_LE(error->line,
                  1U + std::count_if(text.begin(), text.end(), [](char c) {
                    return c == '\n' || c == '\r';
                  }));
        EXPECT_TRUE(error->line > 0 && error->column > 0);
        continue;
      }
      ++numRead;
      const Table &table = std::get<Table>(result);
      EXPECT_EQ(rewrite(writeCsv(table)), writeCsv(table));
      if (!checkProblem(table.problem))
        for (std::string_view strategy : getStrategyNames())
          EXPECT_TRUE(isValidPlacement(
              table.problem,
              solveWith(table.problem, strategy, round == 0).offsets));
    }
  }
  EXPECT_GT(numRead, 2000U);
}
