/* The native half of PinnedArrays.java. */
#include <jni.h>
#include <sched.h>

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_PinnedArrays_##name
#define J (*env)

NATIVE(jlong, pin)(JNIEnv *env, jclass class, jintArray array) {
    return (jlong) J->GetPrimitiveArrayCritical(env, array, NULL);
}

NATIVE(void, unpin)(JNIEnv *env, jclass class, jintArray array, jlong elements) {
    J->ReleasePrimitiveArrayCritical(env, array, (void *) elements, 0);
}

NATIVE(void, increment)(JNIEnv *env, jclass class, jlong elements, jint index) { ((jint *) elements)[index]++; }

/* Adds to the first element until Java sets the second, and returns how often. */
NATIVE(jint, countUntilTold)(JNIEnv *env, jclass class, jintArray array) {
    jint *elements = J->GetPrimitiveArrayCritical(env, array, NULL), count = 0;
    do {
        __atomic_fetch_add(elements, 1, __ATOMIC_SEQ_CST);
        if (++count % 64 == 0) sched_yield();
    } while (!__atomic_load_n(elements + 1, __ATOMIC_SEQ_CST));
    J->ReleasePrimitiveArrayCritical(env, array, elements, 0);
    return count;
}

/* Makes that many local references at once, deletes every other one, and counts the rest that are still right. */
NATIVE(jint, hold)(JNIEnv *env, jclass class, jobject object, jint count, jobject room) {
    jobject *references = J->GetDirectBufferAddress(env, room);
    jint right = 0;
    for (jint i = 0; i < count; i++) references[i] = J->NewLocalRef(env, object);
    for (jint i = 0; i < count; i += 2) J->DeleteLocalRef(env, references[i]);
    J->CallStaticVoidMethod(env, class, J->GetStaticMethodID(env, class, "churn", "()V"));
    for (jint i = 1; i < count; i += 2) right += J->IsSameObject(env, references[i], object);
    return right;
}
