// Stands in for NiuTensor's header.
#pragma once
#include "CopyBlocks.h"

namespace nts {
void _CopyBlocksInGrid(void *, int, int, int, void *, int *, int, bool, XMem *);
}
