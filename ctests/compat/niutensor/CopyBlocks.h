// Stands in for NiuTensor's headers. Its recent versions, and builds with WITH_UNIT_SIZE, take one more argument.
#pragma once
#include <stdexcept>

#ifdef WITH_UNIT_SIZE
#define UNIT_SIZE(argument) argument,
#else
#define UNIT_SIZE(argument)
#endif

// NiuTensor's is a block, too; it prints and terminates.
#define CheckNTErrors(condition, message)                                                                              \
  {                                                                                                                    \
    if (!(condition)) throw std::runtime_error(message);                                                               \
  }

namespace nts {

struct XMem {
  int devID;
};

void _CopyBlocks(void *, UNIT_SIZE(int) int, int, void *, int *, XMem *, int);
void _CopyBlocks(void *, UNIT_SIZE(int) int, int *, int, void *, int *, XMem *, int);

} // namespace nts
