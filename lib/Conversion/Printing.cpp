//===- Printing.cpp - Text that MLIR can read again -----------------------===//

#include "smem/Conversion/Printing.h"

#include "smem/Dialect/Compatibility.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::StringRef;

/// Takes ` keyword = %value` from the front of `rest`.
static bool takeBarrierOperand(StringRef &rest, StringRef keyword,
                               llvm::SmallVectorImpl<StringRef> &operands) {
  if (!rest.consume_front((" " + keyword + " = ").str()))
    return false;
  operands.push_back(rest.take_until(llvm::isSpace));
  rest = rest.drop_front(operands.back().size());
  return true;
}

std::string smem::makeBarriersParsable(StringRef printed) {
  if (!hasAmbiguousBarrierSyntax())
    return printed.str();
  constexpr llvm::StringLiteral kName = "nvvm.barrier";
  std::string text;
  text.reserve(printed.size());
  for (size_t found = 0; (found = printed.find(kName)) != StringRef::npos;) {
    StringRef before = printed.take_front(found);
    text += before;
    printed = printed.drop_front(found + kName.size());

    StringRef rest = printed;
    llvm::SmallVector<StringRef, 2> operands;
    bool hasId = takeBarrierOperand(rest, "id", operands);
    bool hasCount = takeBarrierOperand(rest, "number_of_threads", operands);
    StringRef next = rest.ltrim();
    if (!before.rtrim(' ').ends_with("\n") ||
        !(next.starts_with("loc(") || next.starts_with("{") ||
          next.starts_with("\""))) {
      text += kName;
      continue;
    }
    StringRef line = rest.take_until([](char c) { return c == '\n'; });
    StringRef attributes =
        line.ends_with(")") ? line.take_front(line.rfind(" loc(")) : line;
    llvm::SmallVector<StringRef, 2> types(operands.size(), "i32");
    text +=
        llvm::formatv("\"{0}\"({1}) <{{operandSegmentSizes = array<i32: "
                      "{2}, {3}, 0>}>{4} : ({5}) -> ()",
                      kName, llvm::join(operands, ", "), hasId ? 1 : 0,
                      hasCount ? 1 : 0, attributes, llvm::join(types, ", "));
    printed = rest.drop_front(attributes.size());
  }
  return text + printed.str();
}
