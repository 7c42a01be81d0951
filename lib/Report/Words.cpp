//===- Words.cpp - The sentences that the text and the page share ---------===//

#include "Forms.h"
#include "smem/Report/Assumptions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace smem;
using namespace smem::report;

using llvm::formatv;
using llvm::StringRef;

StringRef report::getName(Kind kind) {
  constexpr std::array kNames = {"allocation", "attribution", "global",
                                 "scratch",    "frame",       "row"};
  return kNames[static_cast<size_t>(kind)];
}

StringRef report::getName(Access access) {
  constexpr std::array kNames = {"read", "write", "update", "start", "end"};
  return kNames[static_cast<size_t>(access)];
}

const char *report::getName(solver::Half half) {
  constexpr std::array kNames = {"", "lower", "upper", "all"};
  return kNames[static_cast<size_t>(half)];
}

/// The name in JSON, and a phrase that an op can follow.
static std::pair<StringRef, StringRef> getWords(Cause cause) {
  switch (cause) {
  case Cause::Unused:
    return {"unused", "nothing: it is never accessed"};
  case Cause::LastRead:
    return {"last_read", "the last read, by"};
  case Cause::LastWrite:
    return {"last_write", "a write that nothing reads, by"};
  case Cause::Loop:
    return {"loop", "a read in the next iteration, by"};
  case Cause::Wait:
    return {"wait", "the wait"};
  case Cause::NoWait:
    return {"no_wait", "no known wait or invalidation after"};
  case Cause::Escape:
    return {"escape", "the escape of its address, through"};
  case Cause::Exposed:
    return {"exposed", "other blocks or unseen code, through"};
  case Cause::UnknownOp:
    return {"unknown_op", "the unknown op"};
  case Cause::OwnOp:
    return {"own_op", "its op,"};
  case Cause::LaterCall:
    return {"later_call", "later calls of this function"};
  case Cause::Divergence:
    return {"divergence", "threads that may be apart around"};
  case Cause::Concurrency:
    return {"concurrency", "regions that run at the same time as"};
  }
  llvm_unreachable("every cause has a case");
}

StringRef report::getName(Cause cause) { return getWords(cause).first; }

/// The name in JSON, and a noun phrase.
static std::pair<StringRef, StringRef> getWords(Assumption assumption) {
  switch (assumption) {
  case Assumption::Escape:
    return {"escape", "an address that escapes"};
  case Assumption::Exposure:
    return {"exposed", "a buffer that other blocks may reach"};
  case Assumption::UnknownOp:
    return {"unknown_op", "an unknown op"};
  case Assumption::NoWait:
    return {"no_wait", "an access with no known wait"};
  case Assumption::PartialWrite:
    return {"overwrite", "an overwrite that is not proven"};
  case Assumption::BlockSize:
    return {"block_size", "an overwrite with no known block size"};
  case Assumption::Divergence:
    return {"divergence", "threads that may diverge"};
  case Assumption::WaitingThreads:
    return {"waiting_threads", "threads that may be waiting"};
  case Assumption::UnknownCallers:
    return {"unknown_callers", "callers outside the module"};
  }
  llvm_unreachable("every assumption has a case");
}

StringRef report::getName(Assumption assumption) {
  return getWords(assumption).first;
}

std::string report::explain(Assumption assumption) {
  return getWords(assumption).second.str();
}

std::string report::toUtf8(StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

std::string report::getPlace(const Location &location) {
  if (location.empty())
    return "";
  return formatv("{0}:{1}", llvm::sys::path::filename(location.front().file),
                 location.front().line);
}

std::string report::getLabel(const Arena &arena, unsigned buffer) {
  const Buffer &own = arena.buffers[buffer];
  if (!own.name.empty())
    return own.name;
  return own.location.empty() ? "#" + std::to_string(buffer)
                              : getPlace(own.location);
}

std::string report::getLabel(const Assigned &buffer) {
  return buffer.name.empty() ? getPlace(buffer.location) : buffer.name;
}

std::string report::explain(const Arena &arena, const Assigned &buffer) {
  if (!buffer.reason.empty())
    return "slow: " + buffer.reason;
  if (buffer.isKeptBetweenCalls)
    return "fast, also between calls";
  std::vector<std::tuple<int64_t, bool, std::string>> events;
  for (unsigned residency : buffer.residencies) {
    const auto &fast = arena.buffers[residency];
    std::string part = buffer.size > fast.size
                           ? formatv(" ({0} of its bytes)", fast.size).str()
                           : "";
    for (auto [lower, upper] : fast.lifetime)
      events.emplace_back(lower, true,
                          formatv("fast {0}-{1} at {2}{3}", lower, upper - 1,
                                  fast.offset, part));
  }
  for (const Move &move : buffer.moves)
    events.emplace_back(move.start, false,
                        formatv("{0} {1}-{2}",
                                move.isEviction ? "evict" : "prefetch",
                                move.start, move.wait));
  llvm::sort(events);
  std::string text;
  for (const auto &event : events)
    text += (text.empty() ? "" : ", ") + std::get<2>(event);
  return text.empty() ? "fast" : text;
}

std::string report::getTitle(const Arena &arena, bool isCallee) {
  StringRef role = isCallee           ? "callee"
                   : arena.op.empty() ? "problem"
                                      : "kernel";
  return (role + (arena.name.empty() ? "" : " ") + arena.name).str();
}

static std::string describe(const Op &op) {
  return op.name + (op.location.empty() ? "" : " at " + getPlace(op.location));
}

std::string report::explain(const Arena &arena, const LivenessReason &reason) {
  std::string phrase = getWords(reason.cause).second.str();
  return reason.op ? phrase + " " + describe(arena.ops[*reason.op]) : phrase;
}

/// Values of different regions may have one name, and one line several buffers.
static std::string identify(const Arena &arena, unsigned buffer) {
  const Buffer &own = arena.buffers[buffer];
  if (own.kind == Kind::Row || own.location.empty())
    return getLabel(arena, buffer);
  std::vector<std::string> details;
  if (!own.name.empty())
    details.push_back(getPlace(own.location));
  if (llvm::count_if(arena.buffers, [&](const Buffer &other) {
        return !other.location.empty() &&
               other.location[0].line == own.location[0].line &&
               other.name == own.name;
      }) > 1)
    details.push_back(formatv("{0} bytes at {1}", own.size, own.offset));
  return getLabel(arena, buffer) +
         (details.empty() ? "" : " (" + llvm::join(details, ", ") + ")");
}

std::string report::explain(const Arena &arena, const Saving &saving) {
  constexpr size_t kMaxNamed = 8;
  std::vector<std::string> labels;
  int64_t largest = 0;
  for (unsigned buffer : saving.buffers) {
    largest = std::max(largest, arena.buffers[buffer].size);
    if (labels.size() < kMaxNamed)
      labels.push_back(identify(arena, buffer));
  }
  if (saving.buffers.size() > kMaxNamed)
    labels.push_back(formatv("{0} more", saving.buffers.size() - kMaxNamed));
  std::string names = llvm::join(labels, " and ");
  if (saving.shrinkBy >= largest)
    return formatv("removing {0} saves {1} bytes", names, saving.bytes);
  return formatv("shrinking {0} by {1} bytes{2} saves {3}, as much as removal",
                 names, saving.shrinkBy, labels.size() > 1 ? " each" : "",
                 saving.bytes);
}

std::string report::qualifySavings(const Arena &arena) {
  std::vector<std::string> parts;
  if (!arena.savings.empty() && arena.leastBytes != arena.bytes)
    parts.push_back(
        formatv("savings count from the plan of {0} bytes", arena.leastBytes));
  if (!arena.hasAllSavings)
    parts.emplace_back("not every buffer was tried");
  else if (arena.savings.empty() && arena.leastBytes != 0)
    parts.emplace_back("no buffer was found whose removal lowers the peak");
  return llvm::join(parts, "; ");
}

static std::string describeBytes(const Arena &arena) {
  if (arena.isProvenLeast())
    return formatv(
        "{0}, proven least{1}", arena.bytes,
        arena.unplanned.empty() ? "" : " for the buffers that are placed");
  if (arena.leastBytes < arena.bytes)
    return formatv("{0}; a plan of {1} exists", arena.bytes, arena.leastBytes);
  return formatv("{0}, not proven least", arena.bytes);
}

static std::string describeLimit(const Arena &arena) {
  int64_t spare = *arena.limit - arena.bytes - arena.getUnplannedBytes();
  std::string limit = std::to_string(*arena.limit) +
                      (arena.target.empty() ? "" : " on " + arena.target);
  return spare >= 0
             ? formatv("{0}; fits, with {1} to spare", limit, spare).str()
             : formatv("{0}; does not fit, by {1}", limit, -spare).str();
}

static std::string describeColumns(const Arena &tensor) {
  std::string text =
      formatv("{0} of {1} columns; ", tensor.bytes, *tensor.limit);
  if (tensor.fits())
    text += formatv("enough for {0} resident {1}", *tensor.limit / tensor.bytes,
                    *tensor.limit / tensor.bytes == 1 ? "block" : "blocks");
  else
    text += "does not fit";
  if (tensor.leastBytes < tensor.bytes)
    text += formatv("; a plan of {0} exists", tensor.leastBytes);
  return text;
}

static std::string describe(const Occupancy &occupancy) {
  if (!occupancy.bytesToNext)
    return formatv("{0}; fewer bytes would not make more", occupancy.blocks);
  return formatv("{0}; {1} fewer bytes would make {2}", occupancy.blocks,
                 *occupancy.bytesToNext, occupancy.nextBlocks);
}

static std::string describe(const Ring &ring) {
  std::string label = ring.name.empty() ? getPlace(ring.location) : ring.name;
  std::string text = formatv("{0}{1} {2} of {3} bytes, limited by {4}",
                             label.empty() ? "" : label + ": ", ring.stages,
                             ring.stages == 1 ? "stage" : "stages",
                             ring.stageBytes, ring.limitedBy);
  if (ring.nextStageBytes)
    text += formatv("; one more would cost {0}", *ring.nextStageBytes);
  return text;
}

std::vector<std::pair<std::string, std::string>>
report::summarize(const Arena &arena, bool isCallee) {
  std::vector<std::pair<std::string, std::string>> lines;
  auto addNumber = [&](StringRef heading, int64_t number) {
    lines.emplace_back(heading, std::to_string(number));
  };
  if (!arena.space.empty() && arena.space != "workgroup")
    lines.emplace_back("space", arena.space);
  lines.emplace_back(isCallee ? "frame bytes" : "bytes", describeBytes(arena));
  for (const Unplanned &memory : arena.unplanned)
    lines.emplace_back("beside them", formatv("{0} for {1}", memory.bytes,
                                              describe(memory.op)));
  if (arena.limit)
    lines.emplace_back("limit", describeLimit(arena));
  for (const Arena &tensor : arena.tensorMemory)
    lines.emplace_back("tensor memory", describeColumns(tensor));
  if (const std::optional<Assignment> &moved = arena.assignment)
    lines.emplace_back(
        "simulated time",
        formatv("{0:F0} ns", moved->nanoseconds).str() +
            (moved->nanosecondsBefore
                 ? formatv(", against {0:F0} before", *moved->nanosecondsBefore)
                       .str()
                 : ""));
  addNumber("lower bound", arena.lowerBound);
  addNumber("live at the peak", arena.getPeakBytes());
  addNumber("without reuse", arena.bytesWithoutReuse);
  addNumber("padding", arena.getPadding());
  if (arena.conservativeBytes != 0)
    lines.emplace_back("lost to doubt",
                       formatv("up to {0}", arena.conservativeBytes));
  for (const Doubt &doubt : arena.doubts)
    lines.emplace_back("doubt",
                       formatv("{0} bytes without {1}{2}: {3}",
                               doubt.bytesWithout, explain(doubt.assumption),
                               doubt.needsOthers ? " and the other doubts" : "",
                               describe(doubt.op)));
  for (const Ring &ring : arena.rings)
    lines.emplace_back("ring", describe(ring));
  if (!arena.op.empty())
    addNumber("barriers added", arena.barriersAdded);
  if (arena.fencesAdded != 0)
    addNumber("fences added", arena.fencesAdded);
  if (arena.occupancy)
    lines.emplace_back("resident blocks", describe(*arena.occupancy));
  for (const std::string &note : arena.notes)
    lines.emplace_back("note", note);
  return lines;
}
