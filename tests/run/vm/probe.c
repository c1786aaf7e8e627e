/* Does, by its first argument, one of the things that the virtual board must get right. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <locale.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#define IS(word) (!strcmp(words[1], word))
#define MUST(condition) if (!(condition)) return perror(#condition), 1

static void say(int number) { printf("signal %d\n", number); }

static int files(void) {
    static char block[100000];
    struct stat status;
    int file = open("a", O_RDWR | O_CREAT | O_EXCL, 0600);
    for (int count = 1; count <= 20; count++) {
        MUST(write(file, block, sizeof block - 1) == sizeof block - 1);
        MUST(!fstat(file, &status) && status.st_size == count * (sizeof block - 1));
        MUST(!stat("a", &status) && status.st_size == count * (sizeof block - 1));
    }
    char *shared = mmap(NULL, 100, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    MUST(shared != MAP_FAILED && strcpy(shared, "mapped") && !flock(file, LOCK_EX));
    MUST(pread(open("a", O_RDONLY), block, 7, 0) == 7 && !strcmp(block, "mapped"));
    MUST(!ftruncate(file, 6) && !rename("a", "b") && !symlink("b", "link"));
    MUST(write(open("b", O_WRONLY | O_APPEND), "!", 1) == 1);

    MUST((file = open("gone", O_RDWR | O_CREAT, 0600)) >= 0 && !unlink("gone"));
    MUST(!ftruncate(file, 5) && !fstat(file, &status) && status.st_size == 5);
    MUST(tmpfile());

    struct sockaddr_un address = {AF_UNIX, "socket"};
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST(!bind(server, (void *)&address, sizeof address) && !listen(server, 1));
    MUST(!connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address));
    return unlink("socket");
}

static int terminal(void) {
    char line[100];
    struct winsize size;
    struct termios modes, raw;
    MUST(isatty(0) && isatty(1) && !ioctl(1, TIOCGWINSZ, &size) && !tcgetattr(0, &modes));
    printf("%d columns\n", size.ws_col);
    printf("line: %s", fgets(line, sizeof line, stdin));
    raw = modes;
    raw.c_lflag &= ~(ICANON | ECHO);
    tcsetattr(0, TCSANOW, &raw);
    puts("press a key");
    int key = getchar();
    tcsetattr(0, TCSANOW, &modes);
    printf("key: %c\n", key);
    MUST(getchar() == EOF);
    puts("waiting");
    return pause();
}

int main(int count, char **words) {
    setlinebuf(stdout);
    if (IS("files")) return files();
    if (IS("terminal")) return terminal();
    if (IS("pages")) return printf("%ld\n", sysconf(_SC_PAGESIZE)) < 0;
    if (IS("has-pages")) return sysconf(_SC_PAGESIZE) != atol(words[2]);
    if (IS("shell")) return !!system(words[2]);
    if (IS("user")) return printf("%d %s\n", getpwuid(getuid())->pw_uid, setlocale(LC_ALL, "")) < 0;
    if (IS("words")) while (++words, words[1]) printf("%s%c", words[1], 0);
    else if (IS("crash")) return *(volatile int *)0;
    else if (IS("abort")) abort();
    else if (IS("signals")) {
        signal(SIGINT, say), signal(SIGUSR1, say);
        for (puts("waiting");;) pause();
    } else if (IS("eat")) {
        for (int left = atoi(words[2]); left; left--)
            for (volatile char *block = malloc(1 << 20), *at = block; at < block + (1 << 20); at += 4096) *at = 1;
    } else if (IS("ask")) *(volatile char *)malloc(atol(words[2]) << 20) = 1;
    return 0;
}
