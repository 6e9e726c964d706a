// Stands in for NiuTensor's header.
#pragma once
#include "CopyBlocks.h"

namespace nts {
void _CopyBlocksOnSite(void *, UNIT_SIZE(int) int, int, void *, int *, int);
}
