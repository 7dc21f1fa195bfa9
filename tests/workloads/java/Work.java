// Work with known call trees: `java Work CASE ROUNDS`. Source level 8.
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Work {
    static final Handler[] HANDLERS = {new Disk(), new Net(), new Idle()};
    static final Object LOCK = new Object();
    static long rounds, sink = 1;
    static volatile byte[] garbage;

    interface Handler {
        long handle(long x);
    }

    static final class Disk implements Handler {
        public long handle(long x) { return spin(x, 6000); }
    }

    static final class Net implements Handler {
        public long handle(long x) { return spin(x, 2000); }
    }

    static final class Idle implements Handler {
        public long handle(long x) { return x + 1; }
    }

    // The JVM calls this from native code, which Java has called.
    static final class Starter {
        static { serve(); }
    }

    public static final class Ant implements Runnable {
        public void run() {
            for (long until = System.nanoTime() + 40_000_000; System.nanoTime() < until; ) hash(1);
        }

        static long hash(long x) {
            for (int i = 0; i < 5000; i++) x = x * 31 ^ i;
            return x;
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static boolean goesOn() { return rounds-- > 0; }

    // It is no counted loop, so it has a safepoint poll in every version.
    static long spin(long x, long rounds) {
        for (; rounds > 0; rounds -= x == 0 ? 2 : 1) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L + 1;
        return x;
    }

    static long parse(long x) {
        return spin(x, 10_000); // parse calls
    }

    static long route(long x) {
        for (Handler handler : HANDLERS) x = handler.handle(x);
        return x;
    }

    static long descend(long x, int depth) { return depth == 0 ? spin(x, 4000) : descend(x, depth - 1) + 1; }

    static void serve() {
        while (goesOn()) sink = descend(route(parse(sink)), 20);
    }

    static void round(byte[] bytes) throws Exception {
        ((Runnable) new Loader().define(bytes).getConstructor().newInstance()).run();
    }

    static void ants(byte[] bytes) throws Exception { round(bytes); }

    static void bees(byte[] bytes) throws Exception { round(bytes); }

    static ByteArrayOutputStream classFile() throws Exception {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        try (InputStream in = Work.class.getResourceAsStream("Work$Ant.class")) {
            for (int next = in.read(); next >= 0; next = in.read()) file.write(next);
        }
        return file;
    }

    // Two classes of one size take turns at the same addresses.
    static void churn() throws Exception {
        ByteArrayOutputStream file = classFile();
        byte[] bee = file.toString("ISO-8859-1").replace("Ant", "Bee").getBytes(StandardCharsets.ISO_8859_1);
        while (goesOn()) {
            ants(file.toByteArray());
            System.gc();
            bees(bee);
            System.gc();
        }
    }

    static void yielding(int depth) {
        if (depth > 0) yielding(depth - 1);
        while (depth == 0 && goesOn()) {
            sink = spin(sink, 200_000);
            Thread.yield();
        }
    }

    static void virtual() throws Exception {
        Object threads = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        ((ExecutorService) threads).submit(() -> yielding(200)).get();
    }

    static void enter() {
        synchronized (LOCK) { sink++; }
    }

    static void contend() throws Exception {
        // Once a class has been unloaded, no name is certain without a look at the JVM from before the sample.
        round(classFile().toByteArray());
        System.gc();
        synchronized (LOCK) {
            Thread waiter = new Thread(Work::enter, "a-thread-with-a-long-name");
            for (waiter.start(); waiter.getState() != Thread.State.BLOCKED; ) Thread.sleep(10);
            System.out.println("held");
            while (goesOn()) Thread.sleep(10);
        }
    }

    // It has no safepoint, so nothing is left of it once it has been inlined.
    static long mix(long x) {
        for (int i = 0; i < 200; i++) x = x * 31 ^ x >>> 7;
        return x;
    }

    static long digest(long x) { return mix(x) + 1; }

    static void collect() {
        while (goesOn()) {
            garbage = new byte[2000];
            sink = digest(sink);
        }
    }

    public static void main(String[] arguments) throws Exception {
        rounds = Long.parseLong(arguments[1]);
        if (arguments[0].equals("calls")) Class.forName("Work$Starter");
        if (arguments[0].equals("churn")) churn();
        if (arguments[0].equals("collect")) collect();
        if (arguments[0].equals("virtual")) virtual();
        if (arguments[0].equals("contend")) contend();
        // Nothing can be read after an exit.
        Thread.sleep(200);
    }
}
