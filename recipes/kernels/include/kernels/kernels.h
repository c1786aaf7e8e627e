// The whole library in one include.
#pragma once

#include "kernels/cpu.h"
#include "kernels/functions.h"
#include "kernels/status.h"
#include "kernels/tensor.h"
#include "kernels/threads.h"
