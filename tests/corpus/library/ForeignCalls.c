#include <errno.h>
#include <pthread.h>

int fail_with(int code) {
  errno = code;
  return -1;
}

void scale(double *numbers, int count, double factor) {
  for (int i = 0; i < count; i++) numbers[i] *= factor;
}

long apply(long (*function)(long), long argument) { return function(argument); }

static void *call_thrice(void *function) {
  for (long i = 0; i < 3; i++) ((long (*)(long)) function)(i);
  return 0;
}

void in_new_thread(long (*function)(long)) {
  pthread_t thread;
  pthread_create(&thread, 0, call_thrice, function);
  pthread_join(thread, 0);
}

void await(volatile int *flag) {
  *flag = 1;
  while (*flag != 2) {}
}
