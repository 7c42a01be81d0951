//===- Html.cpp - A report as one page ------------------------------------===//

#include "Forms.h"

using namespace smem;
using namespace smem::report;

/// The files of `Page/`, joined by the build.
static constexpr llvm::StringLiteral kPage =
#include "Page.inc"
    ;

void report::writeHtml(const Report &report, llvm::raw_ostream &out) {
  std::string data;
  llvm::raw_string_ostream stream(data);
  writeJson(report, Reader::Page, stream);
  auto [before, after] = kPage.split("%DATA%");
  out << before;
  // Only `<` can end a script element, and JSON has it only within strings.
  for (char character : data) {
    if (character == '<')
      out << "\\u003c";
    else
      out << character;
  }
  out << after;
}
