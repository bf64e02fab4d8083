/* The native half of NativeCorners.java. */
#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_NativeCorners_##name
#define J (*env)

static JavaVM *created(void) {
    JavaVM *vm = NULL;
    jsize count = 0;
    return JNI_GetCreatedJavaVMs(&vm, 1, &count) == JNI_OK && count == 1 ? vm : NULL;
}

static jobject format(JNIEnv *env, const char *pattern, ...) {
    char text[100];
    va_list list;
    va_start(list, pattern);
    vsnprintf(text, sizeof text, pattern, list);
    va_end(list);
    return J->NewStringUTF(env, text);
}

static jobject call(JNIEnv *env, const char *name) {
    jclass class = J->FindClass(env, "NativeCorners");
    return J->CallStaticObjectMethod(env, class, J->GetStaticMethodID(env, class, name, "()Ljava/lang/Object;"));
}

NATIVE(jobject, invocation)(JNIEnv *env, jclass class) {
    JavaVM *own;
    jsize count = 0;
    JavaVMInitArgs known = {JNI_VERSION_1_8}, unknown = {0x7fff};
    J->GetJavaVM(env, &own);
    JNI_GetCreatedJavaVMs(NULL, 0, &count);
    return format(env, "%d %d, %d %d, %d", created() == own, count, JNI_GetDefaultJavaVMInitArgs(&known),
                  JNI_GetDefaultJavaVMInitArgs(&unknown), (*own)->DetachCurrentThread(own));
}

NATIVE(jint, createAnother)(JNIEnv *env, jclass class) {
    JavaVM *vm;
    return JNI_CreateJavaVM(&vm, (void **) &env, &(JavaVMInitArgs) {JNI_VERSION_1_8});
}

static jint twice(JNIEnv *env, jclass class, jmethodID method, ...) {
    va_list list;
    va_start(list, method);
    jint sum = J->CallStaticIntMethodV(env, class, method, list);
    sum += J->CallStaticIntMethodV(env, class, method, list);
    va_end(list);
    return sum;
}

NATIVE(jint, listTwice)(JNIEnv *env, jclass class) {
    return twice(env, class, J->GetStaticMethodID(env, class, "add", "(ID)I"), 20, 1.0, 5000, 5000.0);
}

NATIVE(jobject, hiddenFields)(JNIEnv *env, jclass unused, jobject object) {
    jclass class = J->GetObjectClass(env, object);
    jfieldID first = J->GetFieldID(env, class, "first", "I");
    jfieldID second = first ? J->GetStaticFieldID(env, class, "second", "I") : NULL;
    if (!second) return NULL;
    J->SetStaticIntField(env, NULL, second, 2);
    return format(env, "%d %d", J->GetIntField(env, object, first), J->GetStaticIntField(env, NULL, second));
}

NATIVE(jobject, find)(JNIEnv *env, jclass class, jstring name) {
    const char *text = name ? J->GetStringUTFChars(env, name, NULL) : NULL;
    jclass found = J->FindClass(env, text);
    if (name) J->ReleaseStringUTFChars(env, name, text);
    return found;
}

NATIVE(jobject, newArray)(JNIEnv *env, jclass class, jclass component) { return J->NewObjectArray(env, 1, component, NULL); }

NATIVE(jobject, allocate)(JNIEnv *env, jclass unused, jclass class) { return J->AllocObject(env, class); }

NATIVE(jobject, relations)(JNIEnv *env, jclass unused, jclass class, jclass other) {
    return format(env, "%d %d %d %d", J->IsAssignableFrom(env, class, other), J->IsInstanceOf(env, class, other),
                  J->GetSuperclass(env, class) != NULL, J->GetModule(env, class) != NULL);
}

NATIVE(jobject, callNamed)(JNIEnv *env, jclass unused, jobject object, jclass class, jstring name, jstring descriptor, jboolean is_virtual) {
    const char *name_text = J->GetStringUTFChars(env, name, NULL), *descriptor_text = J->GetStringUTFChars(env, descriptor, NULL);
    jmethodID method = J->GetMethodID(env, class, name_text, descriptor_text);
    J->ReleaseStringUTFChars(env, name, name_text);
    J->ReleaseStringUTFChars(env, descriptor, descriptor_text);
    if (!method) return NULL;
    return is_virtual ? J->CallObjectMethod(env, object, method, NULL) : J->CallNonvirtualObjectMethod(env, object, class, method, NULL);
}

NATIVE(jboolean, setTruth)(JNIEnv *env, jclass class, jint bits) {
    J->SetStaticBooleanField(env, class, J->GetStaticFieldID(env, class, "truth", "Z"), bits);
    return bits;
}

NATIVE(void, enter)(JNIEnv *env, jclass class, jobject object) { J->MonitorEnter(env, object); }
NATIVE(void, exit)(JNIEnv *env, jclass class, jobject object) { J->MonitorExit(env, object); }

/* Keeps the latest ten references, and deletes the oldest. */
NATIVE(jobject, slide)(JNIEnv *env, jclass class, jobject object, jint steps) {
    jobject window[10] = {0};
    for (int step = 0; step < steps; step++) {
        J->DeleteLocalRef(env, window[step % 10]);
        window[step % 10] = J->NewLocalRef(env, object);
    }
    return window[0];
}

/* Whether a frame's references end with it, though its enclosing frame has deleted one of its own. */
NATIVE(jboolean, frameEnds)(JNIEnv *env, jclass class) {
    jobject deleted = J->NewIntArray(env, 1), kept = J->NewIntArray(env, 2);
    J->DeleteLocalRef(env, deleted);
    J->PushLocalFrame(env, 1);
    jweak weak = J->NewWeakGlobalRef(env, J->NewIntArray(env, 3));
    J->PopLocalFrame(env, NULL);
    call(env, "collect");
    jboolean is_cleared = J->IsSameObject(env, weak, NULL);
    J->DeleteWeakGlobalRef(env, weak);
    return is_cleared && J->GetArrayLength(env, kept) == 2;
}

/* Whether a frame survives a native method that pops one more than it pushed, and another that pops one fewer. */
NATIVE(jboolean, frameSurvives)(JNIEnv *env, jclass class) {
    J->PushLocalFrame(env, 8);
    jobject kept = J->NewIntArray(env, 2);
    call(env, "popOnly");
    call(env, "pushOnly");
    J->NewIntArray(env, 3);
    jweak weak = J->NewWeakGlobalRef(env, kept);
    jboolean has_survived = J->GetArrayLength(env, kept) == 2;
    J->PopLocalFrame(env, NULL);
    call(env, "collect");
    jboolean is_cleared = J->IsSameObject(env, weak, NULL);
    J->DeleteWeakGlobalRef(env, weak);
    return has_survived && is_cleared;
}

NATIVE(jobject, popOnly)(JNIEnv *env, jclass class) { return J->PopLocalFrame(env, NULL); }
NATIVE(jobject, pushOnly)(JNIEnv *env, jclass class) { J->PushLocalFrame(env, 1); return J->NewIntArray(env, 1); }

static pthread_key_t key;

/* Runs after the destructors of the thread's own variables. */
static void detach(void *attached) {
    call(attached, "farewell");
    (*created())->DetachCurrentThread(created());
}

static void *visit(void *options) {
    JNIEnv *env;
    if ((*created())->AttachCurrentThread(created(), (void **) &env, options) != JNI_OK) return NULL;
    pthread_setspecific(key, env);
    return J->NewGlobalRef(env, call(env, "describeThread"));
}

NATIVE(jobject, onOwnThread)(JNIEnv *env, jclass class, jint version, jint kilobytes) {
    JavaVMAttachArgs options = {version, "named", NULL};
    pthread_attr_t attributes;
    pthread_t thread;
    void *seen;
    pthread_key_create(&key, detach);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kilobytes << 10);
    pthread_create(&thread, &attributes, visit, &options);
    pthread_join(thread, &seen);
    return seen;
}

static JavaVM *ending;

static void at_exit(void) {
    void *env;
    printf("at exit: %d", (*ending)->GetEnv(ending, &env, JNI_VERSION_1_8));
    printf(" %d", (*ending)->AttachCurrentThread(ending, &env, NULL));
    printf(" %d\n", (*ending)->DetachCurrentThread(ending));
}

NATIVE(void, stayToTheEnd)(JNIEnv *env, jclass class) {
    ending = created();
    atexit(at_exit);
}

/* Turns subnormal numbers off, as linking with -ffast-math does. */
__attribute__((constructor)) static void flush_to_zero(void) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(1L << 24));
#endif
}

JNIEXPORT void JNICALL JNI_OnUnload(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    jclass class = J->FindClass(env, "NativeCorners");
    if (class) call(env, "unloaded");
}
