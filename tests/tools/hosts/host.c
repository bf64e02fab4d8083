/* A program that embeds a VM.  usage: host LIBJVM SCENARIO [OPTION...] */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static jint (*create_vm)(JavaVM **, JNIEnv **, JavaVMInitArgs *);
static jint (*created_vms)(JavaVM **, jsize, jsize *);
static jint (*default_arguments)(JavaVMInitArgs *);

static JavaVMOption options[16];
static JavaVMInitArgs arguments = {JNI_VERSION_1_8, 0, options, JNI_FALSE};
static JavaVM *vm;
static JNIEnv *env;
static atomic_long callbacks;

static void add_option(char *text, void *function) {
    options[arguments.nOptions++] = (JavaVMOption) {text, function};
}

static int count_vms(void) {
    JavaVM *found;
    jsize count = -1;
    created_vms(&found, 1, &count);
    return count;
}

static jint twice(JNIEnv *env, jclass class, jint number) {
    callbacks++;
    return 2 * number;
}

static jint destroy(JNIEnv *env, jclass class) {
    return (*vm)->DestroyJavaVM(vm);
}

static void call(JNIEnv *env, const char *name) {
    jclass guest = (*env)->FindClass(env, "Guest");
    (*env)->CallStaticVoidMethod(env, guest, (*env)->GetStaticMethodID(env, guest, name, "()V"));
    (*env)->ExceptionDescribe(env);
}

static void start(void) {
    jint status = create_vm(&vm, &env, &arguments);
    printf("created %d\n", status);
    if (status != JNI_OK) {
        printf("the host goes on, with %d VMs\n", count_vms());
        exit(0);
    }
    JNINativeMethod natives[] = {{"twice", "(I)I", twice}, {"destroy", "()I", destroy}};
    (*env)->RegisterNatives(env, (*env)->FindClass(env, "Guest"), natives, 2);
}

static void *visit(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **) &env, &(JavaVMAttachArgs) {JNI_VERSION_1_8, "a visitor"});
    call(env, "greet");
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

static void life(void) {
    JavaVM *second;
    JNIEnv *second_env;
    pthread_t visitor;
    printf("%d VMs\n", count_vms());
    start();
    printf("%d VMs, a second %d\n", count_vms(), create_vm(&second, &second_env, &arguments));
    call(env, "work");
    call(env, "callBack");
    pthread_create(&visitor, NULL, visit, NULL);
    pthread_join(visitor, NULL);
    call(env, "linger");
    printf("destroyed %d\n", (*vm)->DestroyJavaVM(vm));
    /* The daemon may be in one last call. */
    long before = callbacks;
    usleep(50000);
    printf("the daemon has stopped %d\n", callbacks - before <= 1);
    printf("%d VMs, another %d\n", count_vms(), create_vm(&second, &second_env, &arguments));
}

/* Maps every page of that range that is free. */
static void occupy(size_t start, size_t end) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (mmap((void *) start, end - start, PROT_NONE, flags, -1, 0) == MAP_FAILED && end - start > 65536) {
        size_t middle = (start + end) / 2 / 65536 * 65536;
        occupy(start, middle);
        occupy(middle, end);
    }
}

static sigjmp_buf recovery;
static void *volatile fault_address;
static volatile sig_atomic_t faults, others;

static void on_fault(int signal, siginfo_t *information, void *context) {
    faults++;
    fault_address = information->si_addr;
    siglongjmp(recovery, 1);
}

static void on_other(int signal) {
    others++;
}

static void provoke(void) {
    if (sigsetjmp(recovery, 1) == 0) {
        *(volatile int *) 24 = 0;
    }
    raise(SIGINT);
    raise(SIGQUIT);
    raise(SIGPIPE);
    printf("faults %d at %zu, others %d\n", faults, (size_t) fault_address, others);
}

static void signals(void) {
    sigaction(SIGSEGV, &(struct sigaction) {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    signal(SIGINT, on_other);
    signal(SIGQUIT, on_other);
    signal(SIGPIPE, on_other);
    start();
    call(env, "work");
    provoke();
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    printf("the VM has SIGTERM %d\n", action.sa_handler != SIG_DFL);
    (*vm)->DestroyJavaVM(vm);
    provoke();
    sigaction(SIGTERM, NULL, &action);
    printf("the VM has SIGTERM %d\n", action.sa_handler != SIG_DFL);
}

static jint on_print(FILE *file, const char *format, va_list list) {
    printf("[%s] ", file == stderr ? "error" : "output");
    return vprintf(format, list);
}

static void on_exit_hook(jint status) {
    printf("exiting with %d\n", status);
}

static void on_abort(void) {
    printf("aborting\n");
}

static void hooks(void) {
    JavaVMInitArgs old = {JNI_VERSION_1_1}, future = {0x7f0000};
    printf("defaults %d %d\n", default_arguments(&arguments), default_arguments(&future));
    printf("versions %d %d\n", create_vm(&vm, &env, &old), create_vm(&vm, &env, &future));
    add_option("vfprintf", on_print);
    add_option("exit", on_exit_hook);
    add_option("-Xunheard", NULL);
    printf("strict %d\n", create_vm(&vm, &env, &arguments));
    arguments.ignoreUnrecognized = JNI_TRUE;
    start();
    call(env, "exit");
}

int main(int count, char **words) {
    setvbuf(stdout, NULL, _IONBF, 0);
    void *library = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        puts(dlerror());
        return 1;
    }
    create_vm = dlsym(library, "JNI_CreateJavaVM");
    created_vms = dlsym(library, "JNI_GetCreatedJavaVMs");
    default_arguments = dlsym(library, "JNI_GetDefaultJavaVMInitArgs");
    for (int index = 3; index < count; index++) {
        add_option(words[index], NULL);
    }
    const char *scenario = words[2];
    if (strcmp(scenario, "signals") == 0) {
        signals();
    } else if (strcmp(scenario, "hooks") == 0) {
        hooks();
    } else if (strcmp(scenario, "fatal") == 0) {
        add_option("abort", on_abort);
        start();
        (*env)->FatalError(env, "on purpose");
    } else {
        if (strcmp(scenario, "crowded") == 0) {
            occupy(65536, (size_t) 4 << 30);
        }
        life();
    }
    return dlclose(library);
}
