//===- Report.cpp - Findings as diagnostics -------------------------------===//

#include "Checks.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

namespace {

/// In both, {0} is the op, {1} what it does and {2} the bytes.
struct Wording {
  const char *error;
  const char *note;
};

} // namespace

static Wording getWording(Finding::Kind kind) {
  switch (kind) {
  case Finding::Exposed:
    return {"'{0}' lets other blocks reach {2}, which another buffer shares",
            nullptr};
  case Finding::SameOp:
    return {"'{0}' uses two buffers at once that share {2}", nullptr};
  case Finding::SamePhi:
    return {"a value from '{0}' refers to two buffers at once that share {2}",
            nullptr};
  case Finding::Escaped:
    return {"'{0}' {1} {2} after the address of another buffer there escaped",
            "it escapes through '{0}'"};
  case Finding::InFlight:
    return {"'{0}' {1} {2} while an access to another buffer may be in flight",
            "'{0}' {1} them until it is waited for"};
  case Finding::Overwritten:
    return {"'{0}' reads {2}, which another buffer may have overwritten",
            "'{0}' writes them"};
  case Finding::Concurrent:
    return {"'{0}' {1} {2}, which another buffer has in a concurrent region",
            "'{0}' {1} them at the same time"};
  case Finding::Divergent:
    return {
        "'{0}' {1} {2}, which another buffer has in the same divergent code",
        "'{0}' {1} them, perhaps at the same time"};
  case Finding::Bypassed:
    return {"'{0}' takes {2} for some threads while others keep a buffer there",
            nullptr};
  case Finding::Unsynced:
    return {"'{0}' {1} {2} with no barrier since another buffer had them",
            "'{0}' {1} them"};
  case Finding::NextCall:
    return {"'{0}' {1} {2} with no barrier since another buffer had them in an "
            "earlier call",
            "'{0}' {1} them"};
  case Finding::Unfenced:
    break;
  }
  return {"'{0}' {1} {2} with no proxy fence since another buffer had them",
          "'{0}' {1} them"};
}

static std::string describe(ByteRange bytes) {
  return llvm::formatv("bytes [{0}, {1})", bytes.begin, bytes.end);
}

static std::string describe(const char *format, const Access &access,
                            StringRef bytes) {
  StringRef verb = access.writes ? "writes" : access.reads ? "reads" : "uses";
  return llvm::formatv(/*Validate=*/false, format,
                       access.op->getName().getStringRef(), verb, bytes);
}

static StringRef getKindName(const Buffer &buffer) {
  if (buffer.site && buffer.site->kind == Site::Kind::Frame)
    return "frame";
  if (buffer.site && buffer.site->kind == Site::Kind::Scratch)
    return "scratch";
  return "buffer";
}

static void noteOrigin(InFlightDiagnostic &error, const Access &access) {
  if (access.origin)
    error.attachNote(access.origin->getLoc())
        << "the call does so through '" << access.origin->getName() << "'";
}

static void noteBuffer(InFlightDiagnostic &error, const Buffer &buffer,
                       StringRef which) {
  Diagnostic &note = error.attachNote(buffer.loc);
  note << which << getKindName(buffer);
  if (buffer.isPlaced)
    note << " has " << describe(buffer.bytes);
  else
    note << " is placed by the kernel";
}

void verify::reportFinding(const Program &program, const Finding &finding) {
  const Access &here = program.accesses[finding.here.access];
  const Access &other = program.accesses[finding.other.access];
  const Buffer &mine = program.getWhole(finding.here.buffer);
  const Buffer &theirs = program.getWhole(finding.other.buffer);
  ByteRange shared = program.buffers[finding.here.buffer].bytes.intersect(
      program.buffers[finding.other.buffer].bytes);
  if (!mine.isPlaced)
    shared = {0, shared.getSize()};
  std::string bytes = describe(shared);

  Wording wording = getWording(finding.kind);
  InFlightDiagnostic error =
      emitError(here.op->getLoc(), describe(wording.error, here, bytes));
  noteOrigin(error, here);
  if (wording.note && other.op)
    error.attachNote(other.op->getLoc())
        << describe(wording.note, other, bytes);
  if (other.origin != here.origin || other.op != here.op)
    noteOrigin(error, other);
  if (&mine == &theirs) {
    noteBuffer(error, mine, "they are two instances of one allocation, whose ");
    return;
  }
  noteBuffer(error, mine, "the one ");
  noteBuffer(error, theirs, "the other ");
}
