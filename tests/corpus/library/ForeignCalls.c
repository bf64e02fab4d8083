#include <errno.h>
#include <jni.h>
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

static JNIEnv *current_env(void) {
  JavaVM *vm;
  JNIEnv *env;
  jsize count;
  JNI_GetCreatedJavaVMs(&vm, 1, &count);
  (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
  return env;
}

/* Either leaves a frame pushed, or says whether popping one that it has not pushed frees its own reference. */
int misuse_frames(int pushes) {
  JNIEnv *env = current_env();
  if (pushes) return (*env)->PushLocalFrame(env, 1);
  jobject before = (*env)->NewIntArray(env, 1);
  (*env)->PopLocalFrame(env, 0);
  jobject after = (*env)->NewIntArray(env, 1);
  (*env)->DeleteLocalRef(env, after);
  return before == after;
}
