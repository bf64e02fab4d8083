/* The native half of RewrittenFinals.java. */
#include <jni.h>

#define J (*env)

JNIEXPORT void JNICALL Java_RewrittenFinals_set(JNIEnv *env, jclass class, jobject holder, jint value) {
    J->SetIntField(env, holder, J->GetFieldID(env, J->GetObjectClass(env, holder), "value", "I"), value);
}

JNIEXPORT void JNICALL Java_RewrittenFinals_setLimit(JNIEnv *env, jclass class, jint value) {
    J->SetStaticIntField(env, class, J->GetStaticFieldID(env, class, "LIMIT", "I"), value);
}
