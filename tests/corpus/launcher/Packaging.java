// modes: default
import java.io.*;
import java.nio.file.*;
import java.util.spi.ToolProvider;

/** Programs that come as classes, jars, modules and source files. */
public class Packaging {
    static void tool(String name, String arguments) {
        String[] words = arguments.replace("~", Child.FOLDER.toString()).split(" ");
        Check.same(name, 0, ToolProvider.findFirst(name).get().run(System.out, System.out, words));
    }

    public static void main(String[] args) throws Exception {
        String library = "package q; public class Library { public static String name() { return \"base\"; } }";
        Child.write("src/lib/module-info.java", "module lib { exports q; }");
        Child.write("src/lib/q/Library.java", library);
        Child.write("later/Library.java", library.replace("base", "later"));
        Child.write("src/app/module-info.java", "module app { requires lib; }");
        Child.write("src/app/p/Main.java", """
                package p;
                public class Main {
                    public static void main(String[] args) {
                        Module own = Main.class.getModule();
                        System.out.println(java.util.List.of(args) + " " + q.Library.name() + " in " + own.getName()
                                + ", opened: " + Object.class.getModule().isOpen("java.lang", own));
                    }
                }""");
        Child.write("app.mf", "Main-Class: p.Main\nClass-Path: libs/lib.jar\nAdd-Opens: java.base/java.lang\n");
        Files.createDirectory(Child.FOLDER.resolve("libs"));
        tool("javac", "--release 17 -d ~/mods --module-source-path ~/src -m app,lib");
        tool("javac", "--release 17 -d ~/later ~/later/Library.java");
        tool("jar", "-c -f ~/libs/lib.jar -C ~/mods/lib q --release 17 -C ~/later q");
        tool("jar", "-c -f ~/app.jar -m ~/app.mf -C ~/mods/app p");
        tool("jar", "-c -f ~/bare.jar -M -C ~/mods/app p");

        Child.show("java -cp nothing -jar app.jar 'a b' '' -jar");
        Child.show("echo '#!/bin/sh' | cat - app.jar > 'with prefix'; java -jar 'with prefix'");
        Child.show("java -jar libs/lib.jar");
        Child.show("java -jar bare.jar");
        Child.show("java -jar app.mf");
        Child.show("java -jar absent.jar");
        Child.show("java -cp 'libs/*:mods/app' p/Main");
        Child.show("CLASSPATH=mods/app java -Xbootclasspath/a:mods/lib p.Main");
        Child.show("java -cp mods/app/p Main", "Error.*");

        Child.show("java -p mods --add-opens java.base/java.lang=app --patch-module lib=later -m app/p.Main a");
        Child.show("java -p mods -m app");
        Child.show("java -p mods --add-modules absent -m app/p.Main");
        Child.show("java -p mods --describe-module lib");
        Child.show("java -p mods --dry-run -m app/p.Main");

        String source = "class Source { public static void main(String[] args) { System.exit(args.length); } }";
        Child.write("Source.java", source);
        Child.write("script", "#!" + Child.VM + " --source 17\n" + source).toFile().setExecutable(true);
        Child.show("java Source.java a b");
        Child.show("./script a b c");
    }
}

// Expected:
//|$ java -cp nothing -jar app.jar 'a b' '' -jar
//|[a b, , -jar] later in null, opened: true
//|$ echo '#!/bin/sh' | cat - app.jar > 'with prefix'; java -jar 'with prefix'
//|[] later in null, opened: true
//|$ java -jar libs/lib.jar
//|no main manifest attribute, in libs/lib.jar
//|status 1
//|$ java -jar bare.jar
//|Error: Invalid or corrupt jarfile bare.jar
//|status 1
//|$ java -jar app.mf
//|Error: Invalid or corrupt jarfile app.mf
//|status 1
//|$ java -jar absent.jar
//|Error: Unable to access jarfile absent.jar
//|status 1
//|$ java -cp 'libs/*:mods/app' p/Main
//|[] later in null, opened: false
//|$ CLASSPATH=mods/app java -Xbootclasspath/a:mods/lib p.Main
//|[] base in null, opened: false
//|$ java -cp mods/app/p Main
//|Error: Could not find or load main class Main
//|status 1
//|$ java -p mods --add-opens java.base/java.lang=app --patch-module lib=later -m app/p.Main a
//|[a] later in app, opened: true
//|$ java -p mods -m app
//|module app does not have a ModuleMainClass attribute, use -m <module>/<main-class>
//|status 1
//|$ java -p mods --add-modules absent -m app/p.Main
//|Error occurred during initialization of boot layer
//|java.lang.module.FindException: Module absent not found
//|status 1
//|$ java -p mods --describe-module lib
//|lib file://FOLDER/mods/lib/
//|exports q
//|requires java.base mandated
//|$ java -p mods --dry-run -m app/p.Main
//|$ java Source.java a b
//|status 2
//|$ ./script a b c
//|status 3
