/* await-debugger PROGRAM [ARGS]: becomes the program once a debugger has attached. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static int tracer(void) {
    char line[256];
    int process = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) sscanf(line, "TracerPid: %d", &process);
    if (status) fclose(status);
    return process;
}

int main(int argc, char **argv) {
    if (argc < 2) return 126;
    /* Yama otherwise lets only an ancestor attach. Other users still cannot. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    while (!tracer()) usleep(20000);
    execv(argv[1], argv + 1);
    perror(argv[1]);
    return 126;
}
