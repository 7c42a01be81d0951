//===- Npy.cpp - NumPy's file format --------------------------------------===//
//
// A file is a magic string, a version, the length of the header, the header (a
// Python dictionary), and the elements.
//
//===----------------------------------------------------------------------===//

#include "smem/Runner/Array.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace smem;
using llvm::createStringError;

static constexpr llvm::StringLiteral kMagic = "\x93NUMPY";

namespace {
struct Header {
  StringRef type;
  bool isColumnMajor = false;
  SmallVector<int64_t> shape;
};
} // namespace

/// NumPy's name of `type`, without the byte order.
static llvm::Expected<std::string> getTypeCode(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  if (complex && isa<Float32Type, Float64Type>(complex.getElementType()))
    return complex.getElementType().isF32() ? "c8" : "c16";
  if (type.isIndex())
    return "i8";
  if (type.isInteger(1))
    return "b1";
  unsigned width = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
  if (!llvm::is_contained({8u, 16u, 32u, 64u}, width))
    return createStringError("NumPy has no type for its elements");
  // Floats that NumPy lacks, such as bf16, travel as their bits.
  const char *kind = isa<Float16Type, Float32Type, Float64Type>(type) ? "f"
                     : type.isInteger() && !type.isUnsignedInteger()  ? "i"
                                                                      : "u";
  return kind + std::to_string(width / 8);
}

/// The text from the value of `key` on; empty if the key is missing.
static StringRef findValue(StringRef header, StringRef key) {
  StringRef rest = header.split(key).second;
  if (!rest.consume_front("'") && !rest.consume_front("\""))
    return {};
  rest = rest.ltrim();
  return rest.consume_front(":") ? rest.ltrim() : StringRef();
}

static bool parseShape(StringRef text, SmallVectorImpl<int64_t> &shape) {
  if (!text.consume_front("("))
    return false;
  for (text = text.ltrim(); !text.starts_with(")"); text = text.ltrim()) {
    if (text.consumeInteger(10, shape.emplace_back()))
      return false;
    text = text.ltrim();
    if (!text.consume_front(",") && !text.starts_with(")"))
      return false;
  }
  return true;
}

/// Leaves the elements in `file`.
static llvm::Expected<Header> consumeHeader(StringRef &file) {
  if (!file.consume_front(kMagic) || file.size() < 6)
    return createStringError("this is not a .npy file");
  if (file[0] < 1 || file[0] > 3)
    return createStringError("only versions 1 to 3 of .npy are known");
  bool isShort = file[0] == 1;
  size_t length = isShort ? llvm::support::endian::read16le(file.data() + 2)
                          : llvm::support::endian::read32le(file.data() + 2);
  file = file.drop_front(isShort ? 4 : 6);
  if (length > file.size())
    return createStringError("the file ends within its header");
  StringRef text = file.take_front(length);
  file = file.drop_front(length);

  Header header;
  header.type = findValue(text, "descr").ltrim("'\"").take_while([](char c) {
    return llvm::isAlnum(c) || StringRef("<>|=").contains(c);
  });
  StringRef order = findValue(text, "fortran_order");
  header.isColumnMajor = order.starts_with("True");
  if (header.type.empty() ||
      (!header.isColumnMajor && !order.starts_with("False")) ||
      !parseShape(findValue(text, "shape"), header.shape))
    return createStringError("the header does not describe a plain array");
  return header;
}

static llvm::Error checkType(StringRef given, Type type) {
  llvm::Expected<std::string> wanted = getTypeCode(type);
  if (!wanted)
    return wanted.takeError();
  StringRef code = given.ltrim("<|=");
  if (code == *wanted || (type.isSignlessIntOrIndex() && (*wanted)[0] == 'i' &&
                          code == "u" + wanted->substr(1)))
    return llvm::Error::success();
  return createStringError("the file holds '" + given + "', not '<" + *wanted +
                           "'");
}

llvm::Expected<Array> smem::decodeNpy(StringRef file, MemRefType type) {
  llvm::Expected<Header> header = consumeHeader(file);
  if (!header)
    return header.takeError();
  if (llvm::Error error = checkType(header->type, type.getElementType()))
    return error;
  llvm::Expected<Array> array = Array::create(type, header->shape);
  if (!array)
    return array;
  size_t size = array->elementSize;
  size_t wanted = array->getNumElements() * size;
  if (file.size() != wanted)
    return createStringError("the file has %zu bytes of elements, not %zu",
                             file.size(), wanted);

  // Column-major order is the row-major order of the transpose.
  Array order{nullptr, array->elementSize, array->shape, array->strides,
              array->offset};
  if (header->isColumnMajor) {
    std::reverse(order.shape.begin(), order.shape.end());
    std::reverse(order.strides.begin(), order.strides.end());
  }
  for (size_t i = 0; i * size < wanted; ++i)
    memcpy(&array->bytes[order.getPosition(i)], file.data() + i * size, size);
  return array;
}

llvm::Expected<Array> smem::readNpy(StringRef path, MemRefType type) {
  llvm::sys::fs::file_status status;
  if (std::error_code code = llvm::sys::fs::status(path, status))
    return llvm::errorCodeToError(code);
  if (!llvm::sys::fs::is_regular_file(status))
    return createStringError("this is not a regular file");
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  return decodeNpy((*file)->getBuffer(), type);
}

llvm::Expected<std::string> smem::encodeNpy(const Array &array) {
  llvm::Expected<std::string> code = getTypeCode(array.elementType);
  if (!code)
    return code;
  std::string header =
      "{'descr': '<" + *code + "', 'fortran_order': False, 'shape': (";
  for (int64_t extent : array.shape)
    header += std::to_string(extent) + ", ";
  header += ")}";

  // The elements start at a multiple of 64, after a newline.
  std::string file = kMagic.str() + std::string("\2\0\0\0\0\0", 6);
  size_t start = llvm::alignTo(file.size() + header.size() + 1, 64);
  llvm::support::endian::write32le(&file[file.size() - 4], start - file.size());
  file += header;
  file.resize(start - 1, ' ');
  file += '\n';
  for (int64_t i = 0, count = array.getNumElements(); i < count; ++i)
    file.append(&array.bytes[array.getPosition(i)], array.elementSize);
  return file;
}
