#include <openvino/c/openvino.h>
#include <stdio.h>

int main(void) {
  ov_core_t *core;
  ov_available_devices_t found;
  if (ov_core_create(&core) != OK || ov_core_get_available_devices(core, &found) != OK) return 1;
  for (size_t i = 0; i < found.size; i++) puts(found.devices[i]);
  ov_available_devices_free(&found);
  ov_core_free(core);
}
