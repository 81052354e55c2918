// RFC 1321. Highway compiles this file once for each instruction set, and picks one at run time.
#include "engine/kernels/md5.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

// These add nothing that MD5 can use to the targets before them.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/md5.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cupel::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<uint32_t, 16>;
using Words = hn::Vec<Tag>;
using State = std::array<Words, 4>;
using Block = std::array<Words, 16>;
using Sines = std::array<uint32_t, 64>;

constexpr size_t kLanes = hn::MaxLanes(Tag());
constexpr std::array<uint32_t, 4> kInitial = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};

Sines MakeSines() {
  Sines sines{};
  for (size_t i = 0; i < sines.size(); ++i) {
    sines[i] =
        static_cast<uint32_t>(std::ldexp(std::abs(std::sin(static_cast<double>(i + 1))), 32));
  }
  return sines;
}

template <int kStep>
HWY_INLINE void Step(State& state, const Block& block, const Sines& sines) {
  constexpr int kRound = kStep / 16;
  constexpr std::array kTurns = {7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21};
  constexpr std::array kWords = {kStep, (5 * kStep) + 1, (3 * kStep) + 5, 7 * kStep};
  const auto [a, b, c, d] = state;
  const std::array mixed = {hn::BitwiseIfThenElse(b, c, d), hn::BitwiseIfThenElse(d, b, c),
                            hn::Xor3(b, c, d), hn::Xor(c, hn::Or(b, hn::Not(d)))};
  const Words known = hn::Add(hn::Add(a, block[kWords[kRound] % 16]), hn::Set(Tag(), sines[kStep]));
  const Words turned =
      hn::RotateRight<32 - kTurns[(4 * kRound) + (kStep % 4)]>(hn::Add(known, mixed[kRound]));
  state = {d, hn::Add(b, turned), b, c};
}

template <int... kSteps>
HWY_INLINE State Rounds(State state, const Block& block, const Sines& sines,
                        std::integer_sequence<int, kSteps...> /*steps*/) {
  (Step<kSteps>(state, block, sines), ...);
  return state;
}

// Two bytes of each lane, those at `kShift`, as four hex digits.
template <int kShift>
HWY_INLINE Words HexOf(Words words) {
  const Tag tag;
  const Words pair = hn::ShiftRight<kShift>(words);
  const Words spread = hn::Or(hn::And(pair, hn::Set(tag, 0xFF)),
                              hn::ShiftLeft<8>(hn::And(pair, hn::Set(tag, 0xFF00))));
  const Words low = hn::Set(tag, 0x000F000F);
  const Words digits =
      hn::Or(hn::And(hn::ShiftRight<4>(spread), low), hn::ShiftLeft<8>(hn::And(spread, low)));
  const Words letters = hn::And(hn::ShiftRight<4>(hn::Add(digits, hn::Set(tag, 0x06060606))),
                                hn::Set(tag, 0x01010101));
  return hn::Add(hn::Add(digits, hn::Set(tag, 0x30303030)),
                 hn::Mul(letters, hn::Set(tag, 'a' - '0' - 10)));
}

// Up to kLanes padded messages.
void DigestLanes(const char* bytes, const uint32_t* starts, const uint32_t* lengths, size_t count,
                 char* hex) {
  static const Sines kSines = MakeSines();
  const Tag tag;
  const hn::RebindToSigned<Tag> signed_tag;
  const Words first = hn::LoadN(tag, starts, count);
  const Words last_block =
      hn::ShiftRight<6>(hn::Add(hn::LoadN(tag, lengths, count), hn::Set(tag, 8)));
  State state;
  for (size_t i = 0; i < state.size(); ++i) state[i] = hn::Set(tag, kInitial[i]);
  for (uint32_t at = 0; at <= hn::ReduceMax(tag, last_block); ++at) {
    // A lane whose message has ended reads its last block again, and keeps its state.
    const Words number = hn::Min(hn::Set(tag, at), last_block);
    const auto offsets = hn::BitCast(signed_tag, hn::Add(first, hn::ShiftLeft<6>(number)));
    Block block;
    for (size_t i = 0; i < block.size(); ++i) {
      block[i] = hn::GatherOffset(tag, reinterpret_cast<const uint32_t*>(bytes) + i, offsets);
    }
    const State added = Rounds(state, block, kSines, std::make_integer_sequence<int, 64>());
    const auto active = hn::Eq(number, hn::Set(tag, at));
    for (size_t i = 0; i < state.size(); ++i) {
      state[i] = hn::Add(state[i], hn::IfThenElseZero(active, added[i]));
    }
  }
  std::array<std::array<uint32_t, 2 * kLanes>, 4> digits;
  for (size_t i = 0; i < state.size(); ++i) {
    hn::StoreInterleaved2(HexOf<0>(state[i]), HexOf<16>(state[i]), tag, digits[i].data());
  }
  for (size_t lane = 0; lane < count; ++lane) {
    for (size_t i = 0; i < digits.size(); ++i) {
      std::memcpy(hex + (lane * kMd5HexSize) + (8 * i), &digits[i][2 * lane], 8);
    }
  }
}

}  // namespace

void DigestAll(const char* bytes, std::span<const uint32_t> starts,
               std::span<const uint32_t> lengths, char* hex) {
  for (size_t at = 0; at < starts.size(); at += kLanes) {
    DigestLanes(bytes, &starts[at], &lengths[at], std::min(kLanes, starts.size() - at),
                hex + (at * kMd5HexSize));
  }
}

}  // namespace cupel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cupel::kernels {

HWY_EXPORT(DigestAll);

void Md5Hex(char* bytes, std::span<const uint32_t> starts, std::span<const uint32_t> lengths,
            char* hex) {
  for (size_t i = 0; i < starts.size(); ++i) {
    char* const message = bytes + starts[i];
    char* const end = message + Md5Room(lengths[i]);
    const uint64_t bits = uint64_t{lengths[i]} * 8;
    std::fill(message + lengths[i], end, '\0');
    message[lengths[i]] = '\x80';
    std::memcpy(end - sizeof bits, &bits, sizeof bits);
  }
  HWY_DYNAMIC_DISPATCH(DigestAll)(bytes, starts, lengths, hex);
}

}  // namespace cupel::kernels
#endif
