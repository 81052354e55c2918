import java.util.Map;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;

/** Usage: URI TOKEN NAMESPACE TABLE TYPE. Makes the table an empty one of a column x of that type. */
public class IcebergClient {
  public static void main(String[] args) throws Exception {
    RESTCatalog catalog = new RESTCatalog();
    catalog.initialize(
        "rest",
        Map.of(
            CatalogProperties.URI, args[0],
            "token", args[1],
            CatalogProperties.FILE_IO_IMPL, "org.apache.iceberg.inmemory.InMemoryFileIO"));
    TableIdentifier name = TableIdentifier.of(args[2], args[3]);
    Schema schema =
        new Schema(Types.NestedField.optional(1, "x", Types.fromPrimitiveString(args[4])));
    Transaction replace = catalog.buildTable(name, schema).createOrReplaceTransaction();
    replace.commitTransaction();
    System.out.println(catalog.loadTable(name).schema().findType("x"));
    System.exit(0); // Closing the catalog would wait a minute for its token's timer.
  }
}
