//===- Forms.h - The forms of a report, and their words ---------*- C++ -*-===//

#ifndef SMEM_LIB_REPORT_FORMS_H
#define SMEM_LIB_REPORT_FORMS_H

#include "smem/Report/Report.h"

#include "llvm/Support/raw_ostream.h"

namespace smem::report {

void writeText(const Report &report, llvm::raw_ostream &out);
void writeHtml(const Report &report, llvm::raw_ostream &out);
void writeJson(const Report &report, llvm::raw_ostream &out);

/// The names in JSON.
llvm::StringRef getName(Kind kind);
llvm::StringRef getName(Access access);
llvm::StringRef getName(Cause cause);
llvm::StringRef getName(Assumption assumption);

/// Replaces what is not UTF-8.
std::string toUtf8(llvm::StringRef text);

/// The file's name without its folder, and the line.
std::string getPlace(const Location &location);
/// The name, or else the place, or else the number.
std::string getLabel(const Arena &arena, unsigned buffer);
std::string getTitle(const Arena &arena, bool isCallee);
std::string explain(const Arena &arena, const LivenessReason &reason);
std::string explain(const Arena &arena, const Saving &saving);
std::string getLabel(const Assigned &buffer);
/// Its residencies and moves in the order of their steps, or why it has none.
std::string explain(const Arena &arena, const Assigned &buffer);

/// The figures of the whole arena, as (heading, text).
std::vector<std::pair<std::string, std::string>> summarize(const Arena &arena,
                                                           bool isCallee);
/// What to say after the savings; may be empty.
std::string qualifySavings(const Arena &arena);

} // namespace smem::report

#endif // SMEM_LIB_REPORT_FORMS_H
