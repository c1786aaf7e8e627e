#include <high.h>
#include <stdio.h>

#include "own.h"

int main(void) {
    printf("%s %s %s %s\n", __FILE__, header_file(), generated_file(), high_header_file());
    printf("%s %s\n", high_file(), high_date());
    return 0;
}
