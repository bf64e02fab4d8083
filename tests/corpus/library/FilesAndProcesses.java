// modes: interpreted default collecting
import static java.nio.file.StandardOpenOption.*;

import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;

/** Mapped and locked files, the watch service, the zip file system, and child processes. */
public class FilesAndProcesses {
    public static void main(String[] args) throws Exception {
        Path folder = Files.createTempDirectory("files"), file = folder.resolve("a file"), zip = folder.resolve("a.zip");
        try (WatchService watcher = folder.getFileSystem().newWatchService()) {
            folder.register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
            Files.createFile(file);
            System.out.println(watcher.take().pollEvents().get(0).context());
        }
        try (FileChannel channel = FileChannel.open(file, READ, WRITE); FileLock lock = channel.lock()) {
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, 8192);
            mapped.order(ByteOrder.BIG_ENDIAN).asIntBuffer().put(1024, new int[] {0x01020304, -1});
            mapped.force();
            System.out.println(Arrays.toString(Arrays.copyOfRange(Files.readAllBytes(file), 4095, 4101)));
            Check.showFailure("a second lock", channel::tryLock);
        }
        try (FileSystem archive = FileSystems.newFileSystem(zip, Map.of("create", "true"))) {
            System.out.println(Files.mismatch(file, Files.copy(file, archive.getPath("copy"))));
        }
        for (Path path : List.of(file, zip, folder)) Files.delete(path);

        List<Process> pipeline = ProcessBuilder.startPipeline(List.of(new ProcessBuilder("sort"), new ProcessBuilder("tr", "a-z", "A-Z")));
        try (var input = pipeline.get(0).outputWriter()) {
            input.write("pear\napple\n");
        }
        System.out.println(pipeline.get(1).inputReader().lines().toList());
        Process sleeper = new ProcessBuilder("sleep", "100").start();
        System.out.println(sleeper.toHandle().parent().get().equals(ProcessHandle.current()));
        sleeper.destroy();
        System.out.println(sleeper.onExit().get().exitValue());
        // The child must not inherit the VM's way with a broken pipe.
        System.out.println(new ProcessBuilder("sh", "-c", "kill -PIPE $$").start().waitFor());
        System.out.println(Check.outcome(() -> new ProcessBuilder("/no/such").start()).split(":")[0]);
    }
}

// Expected:
//|a file
//|[0, 1, 2, 3, 4, -1]
//|a second lock: java.nio.channels.OverlappingFileLockException
//|-1
//|[APPLE, PEAR]
//|true
//|143
//|141
//|java.io.IOException
