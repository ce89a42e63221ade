#pragma once

#include "preload/hooks/dispositions.h"

/* The shim's one signal handler. */
kp_handler kp_on_signal;
