"""Starts the VM in JAVA_HOME with JPype, calls Java, and is called back from Java's threads."""

import threading

import jpype

jpype.startJVM("-Xmx200m")
java = jpype.JPackage("java")
print(java.lang.System.getProperty("java.vm.vendor"))

numbers = java.util.ArrayList([3, 1, 2])
java.util.Collections.sort(numbers)
print(numbers)

try:
    java.lang.Integer.parseInt("x")
except java.lang.NumberFormatException as error:
    print(error.getMessage())

callers: set[int] = set()


def square(number: int) -> int:
    callers.add(threading.get_ident())
    return number * number


pool = java.util.concurrent.Executors.newFixedThreadPool(3)
tasks = [java.util.concurrent.Callable @ (lambda n=n: square(n)) for n in range(3000)]
print(sum(pool.submit(task).get() for task in tasks), len(callers), threading.get_ident() in callers)
pool.shutdown()

visitor = threading.Thread(target=lambda: print(java.lang.Thread.currentThread().isDaemon()))
visitor.start()
visitor.join()

jpype.shutdownJVM()
print("the host goes on")
