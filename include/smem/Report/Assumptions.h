//===- Assumptions.h - The words for assumptions ----------------*- C++ -*-===//

#ifndef SMEM_REPORT_ASSUMPTIONS_H
#define SMEM_REPORT_ASSUMPTIONS_H

#include "smem/Report/Report.h"

namespace smem::report {

/// A noun phrase, such as "an address that escapes".
std::string explain(Assumption assumption);

} // namespace smem::report

#endif // SMEM_REPORT_ASSUMPTIONS_H
