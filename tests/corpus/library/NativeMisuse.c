/* The native half of NativeMisuse.java. */
#include <jni.h>

#define J (*env)

JNIEXPORT void JNICALL Java_NativeMisuse_misuse(JNIEnv *env, jclass class, jint way, jobject instance, jobject stranger) {
    jfieldID own = J->GetFieldID(env, class, "own", "I"), shared = J->GetStaticFieldID(env, class, "shared", "I");
    switch (way) {
    case 0: J->GetIntField(env, instance, shared); break;
    case 1: J->SetStaticIntField(env, class, own, 1); break;
    case 2: J->SetIntField(env, stranger, own, 1); break;
    case 3: J->CallVoidMethod(env, instance, J->GetStaticMethodID(env, class, "function", "()V")); break;
    case 4: J->CallStaticVoidMethod(env, class, J->GetMethodID(env, class, "method", "()V")); break;
    }
}
