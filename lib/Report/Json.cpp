//===- Json.cpp - A report for programs, and for the page -----------------===//
//
// docs/report.schema.json is the contract. Within a version, keys are only ever
// added.
//
//===----------------------------------------------------------------------===//

#include "Forms.h"

#include "llvm/Support/JSON.h"

using namespace smem;
using namespace smem::report;

using llvm::StringRef;
namespace json = llvm::json;

static constexpr int kVersion = 1;

namespace {

class JsonWriter {
public:
  /// The JSON for the page has no indents, and has the sentences of the text.
  JsonWriter(llvm::raw_ostream &stream, bool isForPage)
      : isForPage(isForPage), out(stream, isForPage ? 0 : 1) {}

  void write(const Report &report) {
    out.object([&] {
      out.attribute("schema", "smem-report");
      out.attribute("version", kVersion);
      out.attribute("fits", report.fits());
      objects("kernels", report.kernels,
              [&](const Arena &arena) { write(arena, /*isCallee=*/false); });
      objects("callees", report.callees,
              [&](const Arena &arena) { write(arena, /*isCallee=*/true); });
    });
  }

private:
  template <typename Items, typename Write>
  void objects(StringRef key, const Items &items, Write writeItem) {
    out.attributeArray(key, [&] {
      for (const auto &item : items)
        out.object([&] { writeItem(item); });
    });
  }

  /// An empty text is null.
  void text(StringRef key, StringRef value) {
    out.attribute(key, value.empty() ? json::Value(nullptr) : toUtf8(value));
  }

  void write(const Location &location) {
    objects("location", location, [&](const SourceLine &source) {
      out.attribute("file", toUtf8(source.file));
      out.attribute("line", source.line);
      out.attribute("column", source.column);
      if (isForPage)
        text("text", source.text);
    });
  }

  void write(const solver::Interval &interval) {
    out.attribute("lower", interval.lower);
    out.attribute("upper", interval.upper);
  }

  void write(const Arena &arena, const Buffer &buffer) {
    text("name", buffer.name);
    if (isForPage)
      text("label", getLabel(arena, &buffer - arena.buffers.data()));
    text("kind", getName(buffer.kind));
    text("purpose", buffer.purpose);
    write(buffer.location);
    out.attribute("size", buffer.size);
    out.attribute("alignment", buffer.alignment);
    out.attribute("offset", buffer.offset);
    out.attribute("pinned", buffer.isPinned);
    out.attribute("live_at_peak", buffer.isLiveAtPeak);
    out.attribute("callee", buffer.callee);
    objects("lifetime", buffer.lifetime, [&](auto time) { write(time); });
    objects("windows", buffer.windows, [&](const solver::Window &window) {
      write(window.time);
      out.attribute("begin", window.bytes.begin);
      out.attribute("end", window.bytes.end);
    });
    objects("uses", buffer.uses, [&](report::Use use) {
      out.attribute("op", use.op);
      text("access", getName(use.access));
    });
    objects("kept_alive_by", buffer.reasons, [&](const LivenessReason &reason) {
      text("cause", getName(reason.cause));
      out.attribute("op", reason.op);
      if (isForPage)
        text("sentence", explain(arena, reason));
    });
  }

  void write(const std::optional<Occupancy> &occupancy) {
    if (!occupancy)
      return out.attribute("occupancy", nullptr);
    out.attributeObject("occupancy", [&] {
      out.attribute("resident_blocks", occupancy->blocks);
      out.attribute("bytes_to_next", occupancy->bytesToNext);
      out.attribute("next_blocks", occupancy->bytesToNext
                                       ? json::Value(occupancy->nextBlocks)
                                       : nullptr);
      out.attribute("spare_bytes", occupancy->spareBytes);
    });
  }

  void write(const Arena &arena, const Assigned &buffer) {
    text("name", buffer.name);
    write(buffer.location);
    out.attribute("size", buffer.size);
    out.attribute("stays", json::Array(buffer.residencies));
    objects("moves", buffer.moves, [&](const Move &move) {
      out.attribute("kind", move.isEviction ? "eviction" : "prefetch");
      out.attribute("start", move.start);
      out.attribute("wait", move.wait);
      out.attribute("bytes", move.bytes);
    });
    out.attribute("kept_between_calls", buffer.isKeptBetweenCalls);
    text("slow_because", buffer.reason);
    if (isForPage)
      text("sentence", getLabel(buffer) + ": " + explain(arena, buffer));
  }

  void write(const Arena &arena, const Assignment &assignment) {
    out.attributeObject("assignment", [&] {
      out.attribute("simulated_ns", assignment.nanoseconds);
      out.attribute("simulated_ns_before", assignment.nanosecondsBefore);
      objects("buffers", assignment.buffers,
              [&](const Assigned &buffer) { write(arena, buffer); });
    });
  }

  void writeFigures(const Arena &arena) {
    out.attribute("fits", arena.fits());
    out.attribute("bytes", arena.bytes);
    out.attribute("lower_bound", arena.lowerBound);
    out.attribute("proven_least", arena.isProvenLeast());
    out.attribute("least_bytes", arena.leastBytes);
    out.attribute("peak_bytes", arena.getPeakBytes());
    out.attribute("bytes_without_reuse", arena.bytesWithoutReuse);
    out.attribute("padding", arena.getPadding());
    out.attribute("doubt_bytes", arena.conservativeBytes);
    out.attribute("unplanned_bytes", arena.getUnplannedBytes());
    out.attribute("barriers_added", arena.barriersAdded);
    out.attribute("fences_added", arena.fencesAdded);
    text("target", arena.target);
    out.attribute("limit", arena.limit);
    write(arena.occupancy);
  }

  void writeOps(const Arena &arena) {
    objects("ops", arena.ops, [&](const Op &op) {
      text("name", op.name);
      out.attribute("step", op.step);
      write(op.location);
    });
  }

  void writeTensorMemory(const Arena &tensor) {
    out.attributeObject("tensor_memory", [&] {
      out.attribute("fits", tensor.fits());
      out.attribute("columns", tensor.bytes);
      out.attribute("least_columns", tensor.leastBytes);
      out.attribute("limit", tensor.limit);
      objects("buffers", tensor.buffers, [&](const Buffer &buffer) {
        write(tensor, buffer);
        text("lanes", getName(buffer.half));
      });
      writeOps(tensor);
    });
  }

  void writeSentences(const Arena &arena, bool isCallee) {
    text("title", getTitle(arena, isCallee));
    text("caveat", qualifySavings(arena));
    objects("summary", summarize(arena, isCallee), [&](const auto &line) {
      text("heading", line.first);
      text("text", line.second);
    });
  }

  void write(const Arena &arena, bool isCallee) {
    text("name", arena.name);
    text("op", arena.op);
    write(arena.location);
    text("space", arena.space);
    writeFigures(arena);
    if (isForPage)
      writeSentences(arena, isCallee);
    out.attributeArray("notes", [&] {
      for (const std::string &note : arena.notes)
        out.value(toUtf8(note));
    });
    objects("doubts", arena.doubts, [&](const Doubt &doubt) {
      text("assumption", getName(doubt.assumption));
      text("op", doubt.op.name);
      write(doubt.op.location);
      out.attribute("bytes_without", doubt.bytesWithout);
      out.attribute("needs_others", doubt.needsOthers);
    });
    out.attribute("all_savings_tried", arena.hasAllSavings);
    objects("savings", arena.savings, [&](const Saving &saving) {
      out.attribute("buffers", json::Array(saving.buffers));
      out.attribute("bytes", saving.bytes);
      out.attribute("shrink_by", saving.shrinkBy);
      if (isForPage)
        text("sentence", explain(arena, saving));
    });
    objects("buffers", arena.buffers,
            [&](const Buffer &buffer) { write(arena, buffer); });
    if (arena.assignment)
      write(arena, *arena.assignment);
    if (!arena.rings.empty())
      objects("rings", arena.rings, [&](const Ring &ring) {
        text("name", ring.name);
        write(ring.location);
        out.attribute("stages", ring.stages);
        out.attribute("stage_bytes", ring.stageBytes);
        out.attribute("next_stage_bytes", ring.nextStageBytes);
        text("limited_by", ring.limitedBy);
      });
    objects("unplanned", arena.unplanned, [&](const Unplanned &memory) {
      text("op", memory.op.name);
      write(memory.op.location);
      out.attribute("bytes", memory.bytes);
    });
    objects("barriers", arena.barriers, [&](Barrier barrier) {
      out.attribute("step", barrier.step);
      out.attribute("kind", barrier.isFence ? "fence" : "barrier");
      out.attribute("added", barrier.isAdded);
    });
    writeOps(arena);
    for (const Arena &tensor : arena.tensorMemory)
      writeTensorMemory(tensor);
  }

  bool isForPage;
  json::OStream out;
};

} // namespace

void report::writeJson(const Report &report, llvm::raw_ostream &out) {
  JsonWriter(out, /*isForPage=*/false).write(report);
  out << "\n";
}

/// The files of `Page/`, joined by the build.
static constexpr llvm::StringLiteral kPage =
#include "Page.inc"
    ;

void report::writeHtml(const Report &report, llvm::raw_ostream &out) {
  std::string data;
  llvm::raw_string_ostream stream(data);
  JsonWriter(stream, /*isForPage=*/true).write(report);
  auto [before, after] = kPage.split("%DATA%");
  out << before;
  // Only `<` can end a script element, and JSON has it only within strings.
  for (char character : data) {
    if (character == '<')
      out << "\\u003c";
    else
      out << character;
  }
  out << "\n" << after;
}
