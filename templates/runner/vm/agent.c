/* agent PORT CPUINFO: the virtual board's first process once it has booted. It starts programs for
 * crossarm and carries their streams, all over one serial port.
 *
 * A stream sends its next chunk only when the last one has been passed on, so a slow reader holds
 * up no other job. */
#define _GNU_SOURCE
#include <limits.h>

#include "frames.h"
#include "mounts.h"
#include "start.h"

#include <linux/random.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>

enum { LAST_CHUNKS = 32, SEED_BYTES = 32, WATCHED_PER_JOB = OUTPUTS + 1 };

static struct Job *jobs;

static void shut(int *file) {
    close(*file);
    *file = -1;
}

/* Every run resumes from one snapshot, with its time and its random numbers. */
static void wake(const char *bytes) {
    struct { int bits, size; char seed[SEED_BYTES]; } entropy = {SEED_BYTES * 8, SEED_BYTES};
    struct timespec now;
    memcpy(&now, bytes, sizeof now);
    memcpy(entropy.seed, bytes + sizeof now, SEED_BYTES);
    int random = open("/dev/urandom", O_WRONLY);
    if (clock_settime(CLOCK_REALTIME, &now) || ioctl(random, RNDADDENTROPY, &entropy) ||
        ioctl(random, RNDRESEEDCRNG))
        die("waking");
    close(random);
}

/* Whether there may be more. */
static int pass_output(struct Job *job, int stream) {
    static char chunk[CHUNK_BYTES];
    int file = job->outputs[stream], skipped = stream == TERMINAL; /* a packet's first byte */
    ssize_t size = file < 0 ? -1 : read(file, chunk, sizeof chunk);
    if (file < 0 || (size < 0 && errno == EAGAIN)) return 0;
    if (size <= 0) {
        shut(&job->outputs[stream]);
        send_frame(job->id, OUTPUT, stream, NULL, 0);
    } else if (skipped && chunk[0] != TIOCPKT_DATA) {
        struct termios modes;
        ioctl(file, TCGETS, &modes);
        leave_input_to_user(file, &modes);
        if (chunk[0] & TIOCPKT_IOCTL) send_frame(job->id, MODES, 0, &modes, sizeof modes);
    } else if (size > skipped) {
        job->unwritten[stream]++;
        send_frame(job->id, OUTPUT, stream, chunk + skipped, size - skipped);
    }
    return size > 0;
}

static void pass_input(struct Job *job) {
    int left = job->pending_size - job->pending_done;
    ssize_t done = left ? write(job->input, job->pending + job->pending_done, left) : 0;
    if (done > 0) job->pending_done += done;
    if (done < 0 && errno != EAGAIN) shut(&job->input);
    if (left) return;
    free(job->pending);
    job->pending = NULL;
    job->pending_size = job->pending_done = 0;
    send_frame(job->id, TAKEN, 0, NULL, 0);
}

/* A job is over when its control group is empty, and only then can that be removed. */
static int is_over(struct Job *job) { return !job->pid && !rmdir(group_file(job, "")); }

static void drain(struct Job *job) {
    for (int stream = 0; stream < OUTPUTS; stream++)
        for (int count = 0; count < LAST_CHUNKS && pass_output(job, stream); count++) {}
    sync();
}

static void report_exit(struct Job *job, int status, const struct rusage *usage) {
    static char line[CHUNK_BYTES];
    int unread = 0;
    job->pid = 0;
    drain(job);
    for (ssize_t size; status && ((size = read(job->kernel_log, line, sizeof line)) > 0 || errno == EPIPE);)
        if (size > 0) send_frame(job->id, KERNEL_LOG, 0, line, size);
    ioctl(job->input_reader, FIONREAD, &unread);
    int64_t facts[] = {unread + job->pending_size - job->pending_done, usage->ru_maxrss << 10};
    shut(&job->kernel_log), shut(&job->input), shut(&job->input_reader);
    send_frame(job->id, EXIT, status, facts, sizeof facts);
}

static void reap(int signals) {
    struct signalfd_siginfo ignored;
    struct rusage usage;
    int status;
    if (read(signals, &ignored, sizeof ignored) < 0) die("signalfd");
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;)
        for (struct Job *job = jobs; job; job = job->next)
            if (job->pid == pid) report_exit(job, status, &usage);
    for (struct Job **link = &jobs, *job; (job = *link);) {
        if (!is_over(job)) {
            link = &job->next;
            continue;
        }
        drain(job);
        send_frame(job->id, DONE, 0, NULL, 0);
        for (int stream = 0; stream < OUTPUTS; stream++) close(job->outputs[stream]);
        *link = job->next;
        free(job->pending), free(job);
    }
}

/* Whether the job has kept the bytes. */
static int obey(struct Job *job, const struct Frame *frame, char *bytes) {
    if (frame->kind == INPUT && frame->size) {
        job->pending = bytes, job->pending_size = frame->size;
        return 1;
    }
    if (frame->kind == INPUT) shut(&job->input);
    if (frame->kind == WRITTEN) job->unwritten[frame->value]--;
    if (frame->kind == CLOSE) shut(&job->outputs[frame->value]);
    if (frame->kind == RESIZE) ioctl(job->outputs[TERMINAL], TIOCSWINSZ, bytes);
    if (frame->kind == SIGNAL && job->pid && (frame->value > 0 || kill(-job->pid, -frame->value)))
        kill(job->pid, abs(frame->value));
    if (frame->kind == HANG_UP) {
        if (job->pid) kill(job->pid, SIGKILL); /* it may not have joined its group yet */
        write_file(group_file(job, "cgroup.kill"), "1");
    }
    return 0;
}

static void receive(void) {
    struct Frame frame;
    receive_bytes(&frame, sizeof frame);
    char *bytes = allocate(frame.size + 1);
    receive_bytes(bytes, frame.size);
    struct Job *job = jobs;
    while (job && job->id != frame.job) job = job->next;
    if (frame.kind == WAKE) wake(bytes);
    else if (frame.kind == PREPARE) prepare(bytes, bytes + frame.size);
    else if (frame.kind == START) job = start(frame.job, bytes), job->next = jobs, jobs = job;
    else if (job && obey(job, &frame, bytes)) return;
    free(bytes);
}

static void take_turn(int signals) {
    int count = 2;
    for (struct Job *job = jobs; job; job = job->next) count += WATCHED_PER_JOB;
    struct pollfd watched[count], *next = watched;
    *next++ = (struct pollfd){port, POLLIN};
    *next++ = (struct pollfd){signals, POLLIN};
    for (struct Job *job = jobs; job; job = job->next) {
        for (int stream = 0; stream < OUTPUTS; stream++)
            *next++ = (struct pollfd){job->unwritten[stream] ? -1 : job->outputs[stream], POLLIN};
        *next++ = (struct pollfd){job->pending ? job->input : -1, POLLOUT};
    }
    if (poll(watched, count, -1) <= 0) return;
    next = watched + 2;
    for (struct Job *job = jobs; job; job = job->next) {
        for (int stream = 0; stream < OUTPUTS; stream++)
            if (next++->revents) pass_output(job, stream);
        if (next++->revents) pass_input(job);
    }
    if (watched[0].revents & POLLIN) receive();
    if (watched[1].revents) reap(signals);
}

int main(int argc, char **argv) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    signal(SIGPIPE, SIG_IGN);
    int signals = signalfd(-1, &children, SFD_CLOEXEC);
    if (argc != 3 || (port = open(argv[1], O_RDWR | O_CLOEXEC)) < 0) die("opening the port");
    send_frame(0, READY, 0, argv[2], strlen(argv[2]));
    for (;;) take_turn(signals);
}
