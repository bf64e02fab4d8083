// modes: default
import java.util.*;

/** Identity hashes do not show which locks were contended or waited on, and blocked threads follow a lock that moves. */
public class HashesAndLocks {
    static void blockOn(Object lock) throws InterruptedException {
        Thread other = new Thread(() -> {
            synchronized (lock) {
                lock.notify();
            }
        });
        synchronized (lock) {
            other.start();
            while (other.getState() != Thread.State.BLOCKED) Thread.yield();
            System.gc();
            lock.wait();
        }
        other.join();
    }

    static List<String> hashes(String argument) throws Exception {
        return Child.start("java -cp \"$CORPUS\" HashesAndLocks " + argument).inputReader().lines().toList();
    }

    public static void main(String[] args) throws Exception {
        if (args.length == 0) {
            System.out.println(hashes("free").equals(hashes("contended")) + " " + hashes("contended").size());
            return;
        }
        Object[] locks = {new Object(), new HashesAndLocks(), new int[0], new Thread()};
        if (args[0].equals("contended")) blockOn(new Object());
        for (Object lock : locks) blockOn(args[0].equals("contended") ? lock : new Object());
        for (Object lock : locks) System.out.println(lock.hashCode());
    }
}

// Expected:
//|true 4
