#include <jni.h>

/* No JDK has these. Taking their addresses binds them when the library loads, as the JDK's libraries do. */
jint JVM_FromAFutureUpdate(JNIEnv *), JVM_FromTheUpdateAfterThat(JNIEnv *);
static jint (*volatile functions[])(JNIEnv *) = {JVM_FromAFutureUpdate, JVM_FromTheUpdateAfterThat};

JNIEXPORT jint JNICALL Java_LateExports_call(JNIEnv *env, jclass class, jint index) {
    return index < 2 ? functions[index](env) : index;
}
