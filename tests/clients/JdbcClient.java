import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.util.StringJoiner;

/** Prints what pgjdbc learns of a database. Its arguments are a URL and a password. */
public class JdbcClient {
  static void print(String label, ResultSet rows, String... columns) throws SQLException {
    var lines = new StringJoiner("; ");
    while (rows.next()) {
      var line = new StringJoiner(" ");
      for (String column : columns) line.add(String.valueOf(rows.getString(column)));
      lines.add(line.toString().replace('\n', ' '));
    }
    System.out.println(label + ": " + lines);
  }

  public static void main(String[] arguments) throws SQLException {
    try (var connection = DriverManager.getConnection(arguments[0], "me", arguments[1])) {
      DatabaseMetaData meta = connection.getMetaData();
      print("catalogs", meta.getCatalogs(), "TABLE_CAT");
      print("schemas", meta.getSchemas(), "TABLE_SCHEM");
      print("tables", meta.getTables(null, null, "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
      print("columns", meta.getColumns(null, "lab", "%", "%"), "COLUMN_NAME", "TYPE_NAME", "NULLABLE");
      print("price", meta.getColumns(null, null, "kinds", "price"), "COLUMN_SIZE", "DECIMAL_DIGITS");
      print("remarks", meta.getColumns(null, "gold", "takings", "shop"), "REMARKS");
      print("keys", meta.getPrimaryKeys(null, "lab", "kinds"), "COLUMN_NAME");
      print("foreign keys", meta.getImportedKeys(null, "lab", "kinds"), "FK_NAME");
      print("indexes", meta.getIndexInfo(null, "lab", "kinds", false, true), "INDEX_NAME");
      print("functions", meta.getFunctions(null, "lab", "%"), "FUNCTION_NAME");
      print("procedures", meta.getProcedures(null, "lab", "%"), "PROCEDURE_NAME");
      print("privileges", meta.getTablePrivileges(null, "none", "%"), "PRIVILEGE");
      print("types", meta.getTypeInfo(), "TYPE_NAME");
      System.out.println("keywords: " + meta.getSQLKeywords());
      System.out.println("isolation: " + connection.getTransactionIsolation());

      // From its fifth use, a statement is prepared on the server and read in binary.
      var query = connection.prepareStatement("SELECT * FROM lab.kinds WHERE day = ? AND id < ?");
      for (int i = 0; i < 7; i++) {
        query.setObject(1, LocalDate.of(2026, 1, 31));
        query.setInt(2, 5);
        print("row " + i, query.executeQuery(), "price", "day", "place");
      }
      connection.setAutoCommit(false);
      var statement = connection.createStatement();
      statement.setFetchSize(1000);
      ResultSet endless = statement.executeQuery("FROM range(1000000000000)");
      long sum = 0;
      for (int i = 0; i < 5000 && endless.next(); i++) sum += endless.getLong(1);
      System.out.println("sum: " + sum);
      connection.commit();
    }
  }
}
