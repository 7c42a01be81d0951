//===- Plan.cpp - Read and write the annotations of a plan ----------------===//

#include "smem/Models/Plan.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace smem;

/// The attributions of a `gpu.func` have attributes of their own.
static gpu::GPUFuncOp getAttributedFunction(const Site &site) {
  return dyn_cast<gpu::GPUFuncOp>(site.op);
}

/// A launch always has a table, since `smem.offset` on it would seem to be its
/// own.
static bool usesTable(const Site &site) {
  return !getAttributedFunction(site) &&
         (site.count > 1 || site.kind == Site::Kind::Attribution);
}

/// The position among the private attributions if it is one, which it says, or
/// else among the workgroup ones.
static std::pair<unsigned, bool> findAttribution(gpu::GPUFuncOp function,
                                                 const Site &site) {
  unsigned number = cast<BlockArgument>(site.value).getArgNumber();
  unsigned firstPrivate = function.getFirstPrivateAttributionIndex();
  if (number >= firstPrivate)
    return {number - firstPrivate, true};
  return {number - function.getFirstWorkgroupAttributionIndex(), false};
}

static Attribute getSiteAttr(const Site &site, StringRef name) {
  gpu::GPUFuncOp function = getAttributedFunction(site);
  if (!function)
    return site.op->getAttr(name);
  auto [index, isPrivate] = findAttribution(function, site);
  return isPrivate ? function.getPrivateAttributionAttr(index, name)
                   : function.getWorkgroupAttributionAttr(index, name);
}

/// A null `value` removes the attribute.
static void setSiteAttr(const Site &site, StringRef name, Attribute value) {
  if (gpu::GPUFuncOp function = getAttributedFunction(site)) {
    auto [index, isPrivate] = findAttribution(function, site);
    return isPrivate ? function.setPrivateAttributionAttr(index, name, value)
                     : function.setWorkgroupAttributionAttr(index, name, value);
  }
  if (value)
    site.op->setDiscardableAttr(name, value);
  else
    site.op->removeDiscardableAttr(name);
}

static std::optional<int64_t> getByteCount(Attribute attribute) {
  auto integer = dyn_cast_if_present<IntegerAttr>(attribute);
  if (!integer || integer.getValue().isNegative() ||
      integer.getValue().ugt(kMaxBytes))
    return std::nullopt;
  return static_cast<int64_t>(integer.getValue().getZExtValue());
}

static std::optional<int64_t> read(const Site &site, StringRef name,
                                   StringRef tableName) {
  if (!usesTable(site))
    return getByteCount(getSiteAttr(site, name));
  auto table = site.op->getAttrOfType<DenseI64ArrayAttr>(tableName);
  if (!table || table.size() != site.count)
    return std::nullopt;
  return table[site.index];
}

static void write(const Site &site, StringRef name, StringRef tableName,
                  std::optional<int64_t> value) {
  Builder builder(site.op->getContext());
  if (!usesTable(site))
    return setSiteAttr(site, name,
                       value ? builder.getI64IntegerAttr(*value) : nullptr);
  SmallVector<int64_t> entries;
  if (auto table = site.op->getAttrOfType<DenseI64ArrayAttr>(tableName))
    entries.assign(table.asArrayRef().begin(), table.asArrayRef().end());
  entries.resize(site.count);
  entries[site.index] = value.value_or(0);
  site.op->setDiscardableAttr(tableName, builder.getDenseI64ArrayAttr(entries));
}

std::optional<int64_t> smem::getOffset(const Site &site) {
  return read(site, kOffsetAttr, kOffsetsAttr);
}

std::optional<int64_t> smem::getRecordedSize(const Site &site) {
  return read(site, kSizeAttr, kSizesAttr);
}

std::optional<int64_t> smem::getFixedStages(const Site &site) {
  return getByteCount(getSiteAttr(site, kStagesAttr));
}

std::optional<std::string> smem::getPlaceName(const Site &site) {
  if (site.kind == Site::Kind::Global)
    return SymbolTable::getSymbolName(site.op).str();
  Attribute names = getSiteAttr(site, kNameAttr);
  if (auto table = dyn_cast_if_present<ArrayAttr>(names))
    names = site.index < table.size() ? table[site.index] : nullptr;
  auto name = dyn_cast_if_present<StringAttr>(names);
  if (!name || name.empty())
    return std::nullopt;
  return name.str();
}

void smem::setPlaceName(const Site &site, StringRef name) {
  Builder builder(site.op->getContext());
  if (!usesTable(site))
    return setSiteAttr(site, kNameAttr,
                       name.empty() ? nullptr : builder.getStringAttr(name));
  SmallVector<Attribute> names;
  if (auto table = site.op->getAttrOfType<ArrayAttr>(kNameAttr))
    names.assign(table.begin(), table.end());
  if (names.empty() && name.empty())
    return;
  names.resize(site.count, builder.getStringAttr(""));
  names[site.index] = builder.getStringAttr(name);
  site.op->setDiscardableAttr(kNameAttr, builder.getArrayAttr(names));
}

std::optional<int64_t> smem::getPlace(Operation *root, const Site &site) {
  auto places = root->getAttrOfType<DictionaryAttr>(kPlacesAttr);
  std::optional<std::string> name = getPlaceName(site);
  if (Attribute place = places && name ? places.get(*name) : nullptr)
    return getByteCount(place);
  return site.kind == Site::Kind::Global ? getOffset(site) : std::nullopt;
}

Site smem::getFrameSite(Operation *call) {
  Site site{Site::Kind::Frame, call, call->getLoc()};
  site.reallocates = true;
  return site;
}

void smem::annotate(const Site &site, std::optional<int64_t> offset) {
  write(site, kOffsetAttr, kOffsetsAttr, offset);
  write(site, kSizeAttr, kSizesAttr, site.size);
}

Attribute smem::getPlannedSpace(Operation *function) {
  if (!function->hasAttr(kArenaSizeAttr))
    return nullptr;
  MLIRContext *context = function->getContext();
  Attribute space = function->getAttr(kSpaceAttr);
  return space ? canonicalizeSpace(context, space) : getWorkgroupSpace(context);
}

bool smem::isLowered(Operation *function, Attribute space) {
  return function->hasAttr(kLoweredAttr) && getPlannedSpace(function) == space;
}

const ForeignPlanInterface *ForeignPlanInterface::find(Operation *top) {
  for (NamedAttribute attribute : top->getDiscardableAttrs())
    if (Dialect *dialect = attribute.getNameDialect())
      if (auto *found = dialect->getRegisteredInterface<ForeignPlanInterface>())
        return found;
  return nullptr;
}

OpEffects AuthorsModel::getEffects(Operation *op) {
  OpEffects effects = Model::getEffects(op);
  if ((effects.sync != Sync::None || !effects.async.empty()) &&
      op->hasAttr(kInsertedAttr)) {
    effects.sync = Sync::None;
    llvm::erase_if(effects.async, [](const AsyncEvent &event) {
      return event.kind == AsyncEvent::Kind::Commit ||
             (event.kind == AsyncEvent::Kind::WaitGroups &&
              canDrain(event.queue));
    });
    hidesBarriers = true;
  }
  return effects;
}
