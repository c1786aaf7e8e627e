/* What the agent and crossarm say to each other. orchestrator/run/vm/client.py explains each kind. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum Kind { WAKE, PREPARE, START, INPUT, SIGNAL, RESIZE, WRITTEN, CLOSE, HANG_UP,
            READY, OUTPUT, TAKEN, MODES, KERNEL_LOG, EXIT, DONE };
enum { CHUNK_BYTES = 1 << 16 };

struct Frame {
    int32_t job, kind, value, size;
};

static int port;

/* The kernel stops when its first process does, and crossarm then shows this. */
static void die(const char *what) {
    perror(what);
    exit(1);
}

static void *allocate(size_t size) {
    void *block = calloc(1, size);
    if (!block) die("calloc");
    return block;
}

static void receive_bytes(void *bytes, size_t size) {
    for (ssize_t done; size; size -= done, bytes = (char *)bytes + done) {
        if ((done = read(port, bytes, size)) < 0) die("reading the port");
        if (!done) usleep(1000); /* the other end is not connected yet */
    }
}

static void send_bytes(const void *bytes, size_t size) {
    for (ssize_t done; size; size -= done, bytes = (const char *)bytes + done)
        if ((done = write(port, bytes, size)) < 0) die("writing the port");
}

static void send_frame(int job, enum Kind kind, int value, const void *bytes, size_t size) {
    struct Frame frame = {job, kind, value, size};
    send_bytes(&frame, sizeof frame);
    send_bytes(bytes, size);
}

/* Words end in a null byte. */
static char *next_word(char **rest) {
    char *word = *rest;
    *rest += strlen(word) + 1;
    return word;
}

static long next_number(char **rest) { return atol(next_word(rest)); }

/* A count, and then that many. */
static char **next_words(char **rest) {
    long count = next_number(rest);
    char **words = allocate((count + 1) * sizeof *words);
    for (long each = 0; each < count; each++) words[each] = next_word(rest);
    return words;
}
