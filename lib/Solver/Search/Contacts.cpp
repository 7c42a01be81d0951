//===- Contacts.cpp - Where an item would fit snugly ----------------------===//

#include "Search/Contacts.h"

#include <cmath>

using namespace smem::solver;

Contacts::Contacts(const Blocks &blocks)
    : items(blocks.getAll()),
      boundaries(blocks.getItems().getNumSections() + 1) {
  const std::vector<int64_t> &loads = blocks.getItems().getLoads();
  auto highest = static_cast<double>(blocks.getItems().getHighestLoad());
  std::vector<unsigned> numBuffers(boundaries.size());
  for (unsigned i = 0; i < items.size(); ++i) {
    for (unsigned time : {items[i].span.begin, items[i].span.end}) {
      boundaries[time].items.push_back(i);
      numBuffers[time] += !blocks.isBlock(i);
    }
  }
  for (size_t i = 0; i < boundaries.size(); ++i) {
    int64_t load =
        std::max(i > 0 ? loads[i - 1] : 0, i < loads.size() ? loads[i] : 0);
    double slack = 1.03 - static_cast<double>(load) / highest;
    boundaries[i].weight = 1 / std::sqrt(numBuffers[i] * std::sqrt(slack));
  }
  steps += 20 * items.size();
}

const std::vector<Contacts::Contact> &
Contacts::collect(const Precedences &precedences, const Item &item) {
  constexpr double kAtBorder = 0.6;
  constexpr double kLevel = 0.5;
  constexpr double kTouching = 0.4;
  constexpr double kTouchingAllAlong = 1.1;
  int64_t highest = precedences.getLimit() - item.size;
  contacts.clear();
  auto add = [&](int64_t first, int64_t last, double value) {
    Contact contact = {std::max<int64_t>(first, 0), std::min(last, highest) + 1,
                       value};
    if (contact.begin < contact.end)
      contacts.push_back(contact);
  };
  add(0, 0, kAtBorder);
  add(highest, highest, kAtBorder);
  for (unsigned time : {item.span.begin, item.span.end}) {
    const Boundary &boundary = boundaries[time];
    steps += 2 * boundary.items.size();
    for (unsigned index : boundary.items) {
      const Item &other = items[index];
      bool isTwin = other.span == item.span;
      if (!precedences.has(index) || (isTwin && time == item.span.end))
        continue;
      int64_t first = precedences.getLowestTop(index) - other.size;
      int64_t last = precedences.getHighestOffset(index);
      auto addShifted = [&](int64_t shift, double value) {
        add(first + shift, last + shift, value);
      };
      if (!other.span.overlaps(item.span)) {
        addShifted(0, kLevel * boundary.weight);
        addShifted(other.size - item.size, kLevel * boundary.weight);
        continue;
      }
      double shared = std::min(other.span.size(), item.span.size());
      double value = isTwin ? kTouchingAllAlong
                            : kTouching * boundary.weight *
                                  (1 + shared / std::max(other.span.size(),
                                                         item.span.size()));
      addShifted(-item.size, value);
      addShifted(other.size, value);
    }
  }
  steps += 16 * contacts.size();
  return contacts;
}

double Contacts::getValueAt(int64_t offset) const {
  double sum = 0;
  for (auto [begin, end, value] : contacts)
    sum += value * (int{begin <= offset} & int{offset < end});
  return sum;
}
