import java.sql.*;
import java.util.Properties;
import java.util.Random;
import org.hsqldb.jdbc.JDBCDriver;

/** A lending library in an in-memory SQL database: transactions, joins, grouping and subqueries. */
public class Hsqldb implements Workload {
    private static final String[] SCHEMA = {
        "create table book (id int primary key, title varchar(60), genre int, stock int check (stock >= 0))",
        "create table loan (id int primary key, book int references book, reader int, days int, fine decimal(8, 2))",
        "create index by_reader on loan (reader)",
    };
    private static final String[] REPORTS = {
        "select genre, count(*), max(days), sum(fine) from loan join book on book.id = loan.book"
            + " group by genre order by genre",
        "select reader, count(distinct book) from loan group by reader having sum(fine) > 5 order by 2 desc, 1",
        "select upper(title) from book where title like '%e%'"
            + " and not exists (select 1 from loan where loan.book = book.id and days > 35) order by title, id",
        "select count(*) from loan a join loan b on a.reader = b.reader where a.id < b.id and a.days = b.days",
    };

    public long run(int size) throws Exception {
        try (Connection database = JDBCDriver.getConnection("jdbc:hsqldb:mem:library;shutdown=true", new Properties());
                Statement statement = database.createStatement()) {
            for (String definition : SCHEMA) statement.execute(definition);
            database.setAutoCommit(false);
            lend(database, size * 15, size * 80);
            long hash = statement.executeUpdate("update loan set fine = (days - 21) * 0.15 where days > 21");
            hash += statement.executeUpdate("delete from loan where days < 3");
            database.commit();
            for (String report : REPORTS) {
                try (ResultSet rows = statement.executeQuery(report)) {
                    int columns = rows.getMetaData().getColumnCount();
                    while (rows.next()) {
                        for (int i = 1; i <= columns; i++) hash = hash * 31 + rows.getString(i).hashCode();
                    }
                }
            }
            return hash;
        }
    }

    private static void lend(Connection database, int books, int loans) throws SQLException {
        Corpus corpus = new Corpus(107);
        Random random = new Random(107);
        try (var buy = database.prepareStatement("insert into book values (?, ?, ?, 7)");
                var take = database.prepareStatement("update book set stock = stock - 1 where id = ? and stock > 0");
                var record = database.prepareStatement("insert into loan values (?, ?, ?, ?, 0)")) {
            for (int id = 0; id < books; id++) execute(buy, id, corpus.words(3), random.nextInt(20));
            database.commit();
            for (int id = 0; id < loans; id++) {
                int book = random.nextInt(books);
                execute(record, id, book, random.nextInt(books / 2), random.nextInt(45));
                if (execute(take, book) == 1) database.commit();
                else database.rollback();
            }
        }
    }

    private static int execute(PreparedStatement statement, Object... values) throws SQLException {
        for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
        return statement.executeUpdate();
    }
}
