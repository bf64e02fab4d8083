import java.lang.reflect.*;
import java.util.*;

/** What frameworks do: reflective calls and fields, proxies, class queries, cloning and typed copies. */
public class Reflective implements Workload {
    public interface Account { long deposit(long amount); }

    public static class Savings implements Account, Cloneable {
        public long balance;

        public long deposit(long amount) { return balance += amount; }

        @Override public Savings clone() throws CloneNotSupportedException { return (Savings) super.clone(); }
    }

    public long run(int size) throws Exception {
        Savings savings = new Savings();
        Account proxy = (Account) Proxy.newProxyInstance(Account.class.getClassLoader(), new Class<?>[] {Account.class},
            (self, method, arguments) -> method.invoke(savings, arguments));
        Field balance = Savings.class.getField("balance");
        Constructor<Savings> constructor = Savings.class.getConstructor();
        Object[] things = {savings, "text", new int[1], List.of(), proxy};
        long sum = 0;
        for (int i = 0; i < size * 1000; i++) {
            sum += proxy.deposit(i & 7) + balance.getLong(savings.clone()) + constructor.newInstance().deposit(1);
            Class<?> type = things[i % things.length].getClass();
            if (type.isArray() || type.isInterface() || Account.class.isAssignableFrom(type.getSuperclass())) sum++;
            sum += Arrays.copyOf(new Account[] {proxy, savings}, 3).length + Array.getLength(things);
        }
        return sum;
    }
}
