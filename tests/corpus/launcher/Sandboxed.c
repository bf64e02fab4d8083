// Preloaded, this refuses what a sandbox might: memory files, and with NO_PROC also /proc/self/mem.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

int memfd_create(const char *name, unsigned flags) {
    errno = EPERM;
    return -1;
}

int open64(const char *path, int flags, ...) {
    if (getenv("NO_PROC") && strcmp(path, "/proc/self/mem") == 0) {
        errno = EACCES;
        return -1;
    }
    return openat(AT_FDCWD, path, flags, 0600);
}
