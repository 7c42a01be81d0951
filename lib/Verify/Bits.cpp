//===- Bits.cpp - Integers as binary decision diagrams --------------------===//

#include "Bits.h"

using namespace smem;
using namespace smem::verify;

static constexpr unsigned kMaxWidth = 64;

Bit Bits::makeNode(unsigned variable, Bit low, Bit high) {
  if (low == high)
    return low;
  auto [entry, isNew] =
      uniqueNodes.try_emplace({variable, low, high}, nodes.size());
  if (isNew)
    nodes.push_back({variable, low, high});
  return entry->second;
}

Bit Bits::choose(Bit condition, Bit a, Bit b) {
  if (condition <= kTrue || a == b || isExhausted())
    return condition == kTrue ? a : b;
  if (a == kTrue && b == kFalse)
    return condition;
  if (auto known = choices.find({condition, a, b}); known != choices.end())
    return known->second;
  unsigned top = std::min(
      {nodes[condition].variable, nodes[a].variable, nodes[b].variable});
  auto follow = [&](Bit Node::*edge) {
    auto of = [&](Bit bit) {
      return nodes[bit].variable == top ? nodes[bit].*edge : bit;
    };
    return choose(of(condition), of(a), of(b));
  };
  Bit low = follow(&Node::low);
  Bit result = makeNode(top, low, follow(&Node::high));
  return choices[{condition, a, b}] = result;
}

Bit Bits::exists(const DenseSet<unsigned> &words, Bit a,
                 DenseMap<Bit, Bit> &known) {
  if (a <= kTrue)
    return a;
  if (auto found = known.find(a); found != known.end())
    return found->second;
  Node node = nodes[a];
  Bit low = exists(words, node.low, known);
  Bit high = exists(words, node.high, known);
  Bit result = words.contains(node.variable % kMaxWords)
                   ? either(low, high)
                   : makeNode(node.variable, low, high);
  return known[a] = result;
}

Bit Bits::exists(const DenseSet<unsigned> &words, Bit a) {
  DenseMap<Bit, Bit> known;
  return exists(words, a, known);
}

static Bit getBit(const Word &word, size_t position) {
  return word[std::min(position, word.size() - 1)];
}

static Word trimSign(Word word) {
  while (word.size() > 1 && word.back() == word[word.size() - 2])
    word.pop_back();
  return word;
}

Word Bits::makeWord(unsigned width, bool isSigned) {
  Word word;
  for (unsigned position = 0; position < width; ++position)
    word.push_back(
        makeNode((kMaxWidth - position) * kMaxWords + numWords, kFalse, kTrue));
  ++numWords;
  if (!isSigned)
    word.push_back(kFalse);
  return word;
}

Word Bits::makeConstant(int64_t value) {
  Word word;
  for (unsigned position = 0; position < kMaxWidth; ++position)
    word.push_back(value >> position & 1);
  return trimSign(std::move(word));
}

std::optional<int64_t> Bits::getConstant(const Word &word) {
  if (word.size() > kMaxWidth || *llvm::max_element(word) > kTrue)
    return std::nullopt;
  uint64_t value = 0;
  for (unsigned position = 0; position < kMaxWidth; ++position)
    value |= uint64_t(getBit(word, position)) << position;
  return static_cast<int64_t>(value);
}

Word Bits::wrap(Word word, unsigned width, bool isSigned) {
  word.resize(width, word.back());
  if (!isSigned)
    word.push_back(kFalse);
  return trimSign(std::move(word));
}

Word Bits::map(const Word &a, const Word &b,
               function_ref<Bit(Bit, Bit)> combine) {
  Word result;
  for (size_t position = 0; position <= std::max(a.size(), b.size());
       ++position)
    result.push_back(combine(getBit(a, position), getBit(b, position)));
  return trimSign(std::move(result));
}

Word Bits::select(Bit condition, const Word &a, const Word &b) {
  return map(a, b, [&](Bit x, Bit y) { return choose(condition, x, y); });
}

Word Bits::add(const Word &a, const Word &b, bool subtracts) {
  Bit carry = subtracts ? kTrue : kFalse;
  return map(a, b, [&](Bit x, Bit y) {
    Bit differs = differ(x, subtracts ? negate(y) : y);
    Bit sum = differ(differs, carry);
    carry = choose(differs, carry, x);
    return sum;
  });
}

Word Bits::multiply(const Word &a, const Word &b) {
  Word product = {kFalse}, shifted = a;
  for (auto [position, bit] : llvm::enumerate(b)) {
    if (bit != kFalse)
      product = add(product, select(bit, shifted, {kFalse}),
                    /*subtracts=*/position + 1 == b.size());
    shifted.insert(shifted.begin(), kFalse);
  }
  return product;
}

/// Long division. The bits above a negative number leave `divisor` - 1.
std::pair<Word, Word> Bits::divide(const Word &a, int64_t divisor) {
  if (llvm::isPowerOf2_64(divisor)) {
    size_t shift = llvm::Log2_64(divisor);
    return {Word(a.begin() + std::min(shift, a.size() - 1), a.end()),
            wrap(a, shift, /*isSigned=*/false)};
  }
  Word quotient = a, constant = makeConstant(divisor);
  Word rest = select(a.back(), makeConstant(divisor - 1), {kFalse});
  for (size_t position = a.size() - 1; position-- > 0;) {
    rest.insert(rest.begin(), a[position]);
    Word reduced = subtract(rest, constant);
    quotient[position] = negate(reduced.back());
    rest = select(reduced.back(), rest, reduced);
  }
  return {trimSign(std::move(quotient)), rest};
}

Bit Bits::less(const Word &a, const Word &b) {
  Bit isLess = kFalse;
  size_t last = std::max(a.size(), b.size()) - 1;
  for (size_t position = 0; position <= last; ++position) {
    Bit x = getBit(a, position), y = getBit(b, position);
    isLess = choose(differ(x, y), position == last ? x : y, isLess);
  }
  return isLess;
}

Bit Bits::equal(const Word &a, const Word &b) {
  Bit differs = kFalse;
  for (size_t position = 0; position < std::max(a.size(), b.size()); ++position)
    differs = either(differs, differ(getBit(a, position), getBit(b, position)));
  return negate(differs);
}
