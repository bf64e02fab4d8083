/* The native half of NativeInterface.java. */
#include <jni.h>
#include <pthread.h>
#include <string.h>

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_NativeInterface_##name
#define J (*env)

static JavaVM *vm;
static jclass self;

static jint registered(JNIEnv *env, jclass class, jint x) { return x + 1; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loaded, void *reserved) {
    JNIEnv *env;
    vm = loaded;
    if ((*vm)->GetEnv(vm, (void **) &env, 0x7fff) != JNI_EVERSION) return JNI_ERR;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    self = J->NewGlobalRef(env, J->FindClass(env, "NativeInterface"));
    J->RegisterNatives(env, self, &(JNINativeMethod) {"registered", "(I)I", registered}, 1);
    return JNI_VERSION_1_8;
}

NATIVE(void, register)(JNIEnv *env, jclass class, jstring name) {
    const char *text = J->GetStringUTFChars(env, name, NULL);
    J->RegisterNatives(env, class, &(JNINativeMethod) {(char *) text, "(I)I", registered}, 1);
    J->ReleaseStringUTFChars(env, name, text);
}

#define ALL "(ZBCSIJFDLjava/lang/Object;FDFDFDFDJ)"

NATIVE(jobject, relay)(JNIEnv *env, jclass class, jboolean z, jbyte b, jchar c, jshort s, jint i, jlong j, jfloat f, jdouble d,
                       jobject l, jfloat f2, jdouble d2, jfloat f3, jdouble d3, jfloat f4, jdouble d4, jfloat f5, jdouble d5, jlong j2) {
    jmethodID list = J->GetStaticMethodID(env, class, "list", ALL "Ljava/lang/String;");
    jvalue values[] = {{.z = z}, {.b = b}, {.c = c}, {.s = s}, {.i = i}, {.j = j}, {.f = f}, {.d = d}, {.l = l},
                       {.f = f2}, {.d = d2}, {.f = f3}, {.d = d3}, {.f = f4}, {.d = d4}, {.f = f5}, {.d = d5}, {.j = j2}};
    jobject both = J->NewObjectArray(env, 2, J->FindClass(env, "java/lang/String"), J->CallStaticObjectMethodA(env, class, list, values));
    J->SetObjectArrayElement(env, both, 1, J->CallStaticObjectMethod(env, class, list, z, b, c, s, i, j, f, d, l, f2, d2, f3, d3, f4, d4, f5, d5, j2));
    return both;
}

/* Passes a field through the class's `echo` in each way of calling, into the static field of the same type. */
#define ECHO(Type, type, letter) { \
    jfieldID field = J->GetFieldID(env, class, letter, letter); \
    jmethodID echo = J->GetMethodID(env, class, "echo", "(" letter ")" letter); \
    type value = J->Call##Type##Method(env, object, echo, J->Get##Type##Field(env, object, field)); \
    J->Set##Type##Field(env, object, field, J->CallNonvirtual##Type##Method(env, object, class, echo, value)); \
    field = J->GetStaticFieldID(env, class, "static" letter, letter); \
    J->SetStatic##Type##Field(env, class, field, value + J->GetStatic##Type##Field(env, class, field)); }

NATIVE(jobject, echoFields)(JNIEnv *env, jclass unused, jclass class, jclass subclass) {
    jobject object = J->NewObject(env, subclass, J->GetMethodID(env, subclass, "<init>", "(D)V"), 2.5);
    ECHO(Boolean, jboolean, "Z") ECHO(Byte, jbyte, "B") ECHO(Char, jchar, "C") ECHO(Short, jshort, "S")
    ECHO(Int, jint, "I") ECHO(Long, jlong, "J") ECHO(Float, jfloat, "F") ECHO(Double, jdouble, "D")
    return object;
}

NATIVE(jobject, slice)(JNIEnv *env, jclass class, jdoubleArray array, jint start, jint count) {
    jdouble buffer[8];
    J->GetDoubleArrayRegion(env, array, start, count, buffer);
    if (J->ExceptionCheck(env)) return NULL;
    jdoubleArray copy = J->NewDoubleArray(env, count);
    J->SetDoubleArrayRegion(env, copy, 0, count, buffer);
    return copy;
}

NATIVE(jobject, edit)(JNIEnv *env, jclass class, jshortArray array) {
    jshort *elements = J->GetShortArrayElements(env, array, NULL);
    elements[0] = -1;
    J->ReleaseShortArrayElements(env, array, elements, JNI_COMMIT);
    elements[1] = -2;
    J->ReleaseShortArrayElements(env, array, elements, JNI_ABORT);
    return array;
}

NATIVE(void, addCritically)(JNIEnv *env, jclass class, jintArray from, jintArray to) {
    jsize length = J->GetArrayLength(env, from);
    jint *source = J->GetPrimitiveArrayCritical(env, from, NULL), *target = J->GetPrimitiveArrayCritical(env, to, NULL);
    for (int i = 0; i < length; i++) target[i] += source[i];
    J->ReleasePrimitiveArrayCritical(env, to, target, 0);
    J->ReleasePrimitiveArrayCritical(env, from, source, JNI_ABORT);
}

NATIVE(jobject, store)(JNIEnv *env, jclass class, jobjectArray array, jint index, jobject value) {
    J->SetObjectArrayElement(env, array, index, value);
    return J->ExceptionCheck(env) ? NULL : J->GetObjectArrayElement(env, array, index);
}

NATIVE(jobject, substring)(JNIEnv *env, jclass class, jstring text, jint start, jint count) {
    char bytes[64];
    J->GetStringUTFRegion(env, text, start, count, bytes);
    return J->ExceptionCheck(env) ? NULL : J->NewStringUTF(env, bytes);
}

NATIVE(jobject, reverse)(JNIEnv *env, jclass class, jstring text) {
    jchar reversed[32];
    jsize length = J->GetStringLength(env, text);
    const jchar *units = J->GetStringCritical(env, text, NULL);
    for (int i = 0; i < length; i++) reversed[i] = units[length - 1 - i];
    J->ReleaseStringCritical(env, text, units);
    reversed[length] = '0' + J->GetStringUTFLength(env, text);
    return J->NewString(env, reversed, length + 1);
}

NATIVE(jobject, caught)(JNIEnv *env, jclass class, jobject action) {
    J->CallVoidMethod(env, action, J->GetMethodID(env, J->GetObjectClass(env, action), "run", "()V"));
    jthrowable thrown = J->ExceptionOccurred(env);
    J->ExceptionClear(env);
    return thrown;
}

NATIVE(jobject, attempt)(JNIEnv *env, jclass class, jint which) {
    switch (which) {
    case 0: J->ThrowNew(env, J->FindClass(env, "java/io/IOException"), "from C"); return NULL;
    case 1: return J->FindClass(env, "no/Such");
    case 2: J->GetFieldID(env, class, "absent", "I"); return NULL;
    case 3: J->GetStaticFieldID(env, class, "absent", "I"); return NULL;
    case 4: return J->AllocObject(env, J->FindClass(env, "java/lang/Number"));
    case 5: return J->NewIntArray(env, -1);
    case 6: return J->GetSuperclass(env, J->FindClass(env, "java/util/List"));
    case 7: return J->GetSuperclass(env, J->FindClass(env, "[[I"));
    case 8: return J->GetModule(env, J->FindClass(env, "java/lang/String"));
    case 9: J->MonitorExit(env, class); return NULL;
    default: J->GetMethodID(env, class, "absent", "()V"); return NULL;
    }
}

NATIVE(jobject, reflect)(JNIEnv *env, jclass class, jobject member, jboolean is_field) {
    return is_field ? J->ToReflectedField(env, class, J->FromReflectedField(env, member), JNI_TRUE)
                    : J->ToReflectedMethod(env, class, J->FromReflectedMethod(env, member), JNI_TRUE);
}

NATIVE(jobject, define)(JNIEnv *env, jclass class, jobject loader, jbyteArray file) {
    jbyte *bytes = J->GetByteArrayElements(env, file, NULL);
    jclass defined = J->DefineClass(env, NULL, loader, bytes, J->GetArrayLength(env, file));
    J->ReleaseByteArrayElements(env, file, bytes, JNI_ABORT);
    return defined;
}

NATIVE(jobject, wrap)(JNIEnv *env, jclass class, jobject buffer) {
    jlong capacity = J->GetDirectBufferCapacity(env, buffer);
    return capacity < 0 ? NULL : J->NewDirectByteBuffer(env, (char *) J->GetDirectBufferAddress(env, buffer) + 1, capacity - 1);
}

NATIVE(jboolean, holdsLock)(JNIEnv *env, jclass class, jobject object) {
    jclass thread = J->FindClass(env, "java/lang/Thread");
    J->MonitorEnter(env, object);
    jboolean holds = J->CallStaticBooleanMethod(env, thread, J->GetStaticMethodID(env, thread, "holdsLock", "(Ljava/lang/Object;)Z"), object);
    J->MonitorExit(env, object);
    return holds;
}

/* One bit for each thing that must hold. */
NATIVE(jint, references)(JNIEnv *env, jclass class) {
    jclass system = J->FindClass(env, "java/lang/System");
    jobject kept = J->NewStringUTF(env, "kept"), global = J->NewGlobalRef(env, kept);
    jweak weak_kept = J->NewWeakGlobalRef(env, kept);
    J->PushLocalFrame(env, 4);
    jweak weak_popped = J->NewWeakGlobalRef(env, J->NewIntArray(env, 1));
    jobject result = J->PopLocalFrame(env, J->NewStringUTF(env, "result")), deleted = J->NewIntArray(env, 1);
    jweak weak_deleted = J->NewWeakGlobalRef(env, deleted);
    J->DeleteLocalRef(env, deleted);
    J->DeleteLocalRef(env, kept);
    J->CallStaticVoidMethod(env, system, J->GetStaticMethodID(env, system, "gc", "()V"));
    jint bits = J->IsSameObject(env, weak_kept, global) | J->IsSameObject(env, weak_popped, NULL) << 1
        | (J->NewLocalRef(env, weak_deleted) == NULL) << 2 | (J->GetStringLength(env, result) == 6) << 3
        | (J->GetObjectRefType(env, result) == JNILocalRefType) << 4 | (J->GetObjectRefType(env, global) == JNIGlobalRefType) << 5
        | (J->GetObjectRefType(env, weak_kept) == JNIWeakGlobalRefType) << 6;
    J->DeleteGlobalRef(env, global);
    J->DeleteWeakGlobalRef(env, weak_kept);
    return bits;
}

/* Deletes each reference only after making the next, as a walk along a list does. */
NATIVE(jobject, leapfrog)(JNIEnv *env, jclass class, jobject object, jint steps) {
    for (object = J->NewLocalRef(env, object); steps > 0; steps--) {
        jobject next = J->NewLocalRef(env, object);
        J->DeleteLocalRef(env, object);
        object = next;
    }
    return object;
}

NATIVE(void, recurse)(JNIEnv *env, jclass class) {
    J->CallStaticVoidMethod(env, class, J->GetStaticMethodID(env, class, "recurse", "()V"));
}

static void *call_back(void *is_daemon) {
    JNIEnv *env;
    JavaVMAttachArgs options = {JNI_VERSION_1_8, "from C", NULL};
    if ((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8) != JNI_EDETACHED) return NULL;
    (is_daemon ? (*vm)->AttachCurrentThreadAsDaemon : (*vm)->AttachCurrentThread)(vm, (void **) &env, &options);
    jobject seen = J->CallStaticObjectMethod(env, J->FindClass(env, "NativeInterface"), J->GetStaticMethodID(env, self, "describeThread", "()Ljava/lang/String;"));
    seen = J->NewGlobalRef(env, seen);
    (*vm)->DetachCurrentThread(vm);
    return seen;
}

NATIVE(jobject, onOwnThread)(JNIEnv *env, jclass class, jboolean is_daemon) {
    pthread_t thread;
    void *seen;
    pthread_create(&thread, NULL, call_back, is_daemon ? &thread : NULL);
    pthread_join(thread, &seen);
    return seen;
}
