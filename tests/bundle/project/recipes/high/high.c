#include <low.h>
#include <stdio.h>

const char *high_file(void) { return low_header_file(); }
const char *high_date(void) { return low_date(); }
