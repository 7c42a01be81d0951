//===- Rings.cpp - Describe the depths of a kernel's rings ----------------===//

#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;

std::vector<report::Ring> smem::describeRings(Operation *kernel) {
  std::vector<report::Ring> rings;
  auto records = kernel->getAttrOfType<ArrayAttr>(kRingsAttr);
  if (!records)
    return rings;
  for (auto record : records.getAsRange<DictionaryAttr>()) {
    auto getNumber = [&](StringRef name) -> std::optional<int64_t> {
      auto number = record.getAs<IntegerAttr>(name);
      return number ? number.getValue().trySExtValue() : std::nullopt;
    };
    report::Ring &ring = rings.emplace_back();
    if (auto at = record.getAs<LocationAttr>("at")) {
      ring.location = describeLocation(at);
      if (auto name = at.findInstanceOf<NameLoc>())
        ring.name = name.getName().str();
    }
    ring.stages = getNumber("stages").value_or(1);
    ring.stageBytes = getNumber("stage_bytes").value_or(0);
    ring.nextStageBytes = getNumber("next_stage_bytes");
    if (auto limit = record.getAs<StringAttr>("limited_by"))
      ring.limitedBy = limit.str();
  }
  return rings;
}
