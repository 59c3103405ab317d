"""Everyday shapes in which people paste secrets. Each value is made up when a test runs.

A shape marks its secret as ⟨kind⟩: p is a password that a person chose, s one with symbols, l only
letters, n digits, h hexadecimal, u a UUID, k letters and digits, and b Base64.
"""

import random
import re
import string

SHAPES = r"""
MAIL_PASSWORD=⟨s⟩
export PGPASSWORD='⟨s⟩'
set DB_PWD=⟨p⟩
$env:OPENWEATHER_KEY = "⟨h⟩"
setx AZURE_OPENAI_KEY "⟨h⟩"
ENV NEXTAUTH_SECRET ⟨b⟩
JWT_SIGNING_KEY=⟨b⟩
spring.datasource.password=⟨p⟩
      - MYSQL_ROOT_PASSWORD=⟨l⟩
  adminPassword: "⟨s⟩"
ansible_become_pass: ⟨p⟩
bindpw ⟨p⟩
define( 'DB_PASSWORD', '⟨s⟩' );
define('NONCE_SALT', '⟨b⟩');
$db_pass = "⟨p⟩";
const apiKey = '⟨k⟩';
private static final String SECRET = "⟨k⟩";
let token: &str = "⟨k⟩";
password := "⟨p⟩"
#define WIFI_PASS "⟨p⟩"
const char* password = "⟨p⟩";
os.environ["COHERE_API_KEY"] = "⟨k⟩"
os.getenv("DB_PASSWORD", "⟨p⟩")
const secret = process.env.JWT_SECRET || '⟨k⟩';
client = Client(account_sid, auth_token="⟨h⟩")
smtp.login("kim@example.org", "⟨p⟩")
DriverManager.getConnection(url, "root", "⟨p⟩");
requests.get(url, auth=HTTPBasicAuth("kim", "⟨p⟩"))
await page.fill('#password', '⟨p⟩');
headers = {"Ocp-Apim-Subscription-Key": "⟨h⟩"}
xhr.setRequestHeader("Authorization", "Bearer ⟨k⟩");
<password>⟨s⟩</password>
<add key="SmtpPassword" value="⟨p⟩" />
<property name="hibernate.connection.password">⟨p⟩</property>
<string name="maps_api_key">⟨k⟩</string>
<key>API_KEY</key>⏎<string>⟨k⟩</string>
storePassword '⟨p⟩'
Server=db;Database=tides;User Id=sa;Password=⟨p⟩;Encrypt=true
DefaultEndpointsProtocol=https;AccountName=pier;AccountKey=⟨b⟩;EndpointSuffix=example.net
Endpoint=sb://pier.example.net/;SharedAccessKeyName=Root;SharedAccessKey=⟨b⟩
jdbc:postgresql://db.example.net/tides?user=kim&password=⟨p⟩&ssl=true
host=db.example.net user=kim password=⟨p⟩ dbname=tides
kim:⟨p⟩@tcp(db.example.net:3306)/tides
redis://:⟨p⟩@cache.example.net:6379/0
amqps://kim:⟨s⟩@mq.example.net/harbour
https://⟨h⟩@o1.ingest.example.io/42
https://api.example.org/data?q=Oslo&appid=⟨h⟩
https://maps.example.org/js?key=⟨k⟩&callback=start
https://pier.example.net/api/run?code=⟨b⟩
https://bucket.example.net/a.pdf?X-Amz-Expires=60&X-Amz-Signature=⟨h⟩
https://example.org/back#access_token=⟨k⟩&expires_in=3600
otpauth://totp/Pier:kim?secret=⟨k⟩&issuer=Pier
Authorization: Token ⟨h⟩
Proxy-Authorization: Basic ⟨b⟩
PRIVATE-TOKEN: ⟨k⟩
Set-Cookie: connect.sid=⟨k⟩; Path=/; HttpOnly
{\"username\":\"kim\",\"password\":\"⟨p⟩\"}
curl -d 'grant_type=password&username=kim&password=⟨p⟩' https://example.org
curl --user kim:⟨s⟩ https://example.org
wget --http-password=⟨p⟩ https://example.org
mysqldump -h db -u root -p'⟨s⟩' tides
kubectl create secret generic db --from-literal=password=⟨p⟩
kubeadm join db.example.net:6443 --token ⟨k⟩
gh secret set DEPLOY --body "⟨k⟩"
heroku config:set STRIPE_WEBHOOK_SECRET=⟨k⟩
ngrok config add-authtoken ⟨k⟩
wandb login ⟨h⟩
twine upload -u kim -p ⟨p⟩ dist/*
keytool -list -keystore pier.jks -storepass ⟨p⟩
ssh-keygen -t ed25519 -N '⟨p⟩'
nmcli dev wifi connect Harbour password ⟨p⟩
az login --service-principal -u kim -p ⟨k⟩ --tenant pier
net use Z: \\nas\share /user:kim ⟨p⟩
mount -t cifs //nas/share /mnt -o username=kim,password=⟨p⟩,vers=3.0
ALTER ROLE kim WITH LOGIN PASSWORD '⟨s⟩';
CREATE LOGIN kim WITH PASSWORD = N'⟨p⟩';
SET PASSWORD FOR 'kim'@'%' = '⟨p⟩';
INSERT INTO users (name, password) VALUES ('kim', '⟨p⟩');
db.createUser({user: "kim", pwd: "⟨p⟩", roles: []})
PrivateKey = ⟨b⟩
wpa_passphrase=⟨l⟩
enable secret ⟨p⟩
    client-key-data: ⟨b⟩
Unseal Key 1: ⟨b⟩
Secret Access Key⏎⟨b⟩
| Service | User | Password |⏎|---|---|---|⏎| NAS | kim | ⟨p⟩ |
Here's my API key:⏎⏎⟨k⟩
here is the token ⟨k⟩ can you test it
my wifi password is ⟨p⟩, why won't it connect
user kim pass ⟨p⟩
pw: ⟨p⟩
log in with kim@example.org / ⟨p⟩
ssh root@db.example.net, password ⟨p⟩
I rotated the secret, the new one is ⟨k⟩
Use ⟨p⟩ as the password.
The Heroku key is ⟨u⟩
The PIN for the card is ⟨n⟩
The door code is ⟨n⟩
Password for kim: ⟨s⟩
Das Passwort für den Router lautet ⟨p⟩.
Mein API-Schlüssel ist ⟨k⟩
Le mot de passe est ⟨p⟩
Mot de passe : ⟨s⟩
la clave del wifi es ⟨p⟩
A senha do banco é ⟨p⟩
la password è ⟨p⟩
Het wachtwoord is ⟨p⟩
Lösenordet är ⟨p⟩
Adgangskoden er ⟨p⟩
Passordet er ⟨p⟩
Salasanani on ⟨p⟩
A jelszavam ⟨p⟩
Parola este ⟨p⟩
Şifrem ⟨p⟩
Пароль от сервера — ⟨p⟩
вот мой ключ ⟨k⟩
Ο κωδικός πρόσβασης είναι ⟨p⟩
كلمة المرور هي ⟨p⟩
הסיסמה היא ⟨p⟩
मेरा पासवर्ड ⟨p⟩ है
கடவுச்சொல்: ⟨p⟩
账号kim，密码⟨p⟩，帮我登录
APIキーは⟨k⟩です
パスワードは「⟨s⟩」です
비밀번호는 ⟨p⟩입니다
export const config = { db: { host: "localhost", pass: "⟨p⟩" } };
GOOGLE_CLIENT_SECRET: ⟨k⟩  # from the console
"ConnectionStrings": {"Default": "Host=db;Username=kim;Password=⟨s⟩"}
MAILGUN_API=⟨h⟩
OPENAI=⟨k⟩
app.secret_key = "⟨h⟩"
app.config['SECRET_KEY'] = '⟨k⟩'
openai.api_key = "⟨k⟩"
jwt.sign(payload, "⟨k⟩")
.setPassword("⟨p⟩")
props.put("mail.smtp.password", "⟨p⟩");
psycopg2.connect(host="db", user="kim", password="⟨l⟩")
password:⟨p⟩
PASSWORD : ⟨p⟩
- Password: `⟨s⟩`
- **API key**: `⟨k⟩`
Password - ⟨p⟩
password -> ⟨p⟩
Username: kim⏎Password:⏎⟨p⟩
Your temporary password is: ⟨s⟩
A temporary password is generated for root@localhost: ⟨s⟩
Using generated security password: ⟨u⟩
Root Token: ⟨k⟩
http://127.0.0.1:8888/lab?token=⟨h⟩
DEBUG request headers: {'X-Auth-Token': '⟨k⟩'}
Bearer ⟨k⟩
authorization = Bearer ⟨k⟩
-H "apikey: ⟨k⟩"
X-CSRFToken: ⟨k⟩
git remote add origin https://oauth2:⟨k⟩@git.example.org/kim/pier.git
pip install --index-url https://kim:⟨p⟩@pkgs.example.org/simple pier
sftp://kim:⟨p⟩@nas.local
psql "postgresql://kim:⟨l⟩@localhost/tides"
docker run -e "SA_PASSWORD=⟨s⟩" mssql
helm install db --set auth.rootPassword=⟨p⟩,auth.database=tides
terraform apply -var="db_password=⟨p⟩"
java -Djavax.net.ssl.keyStorePassword=⟨p⟩ -jar a.jar
npm config set //registry.example.org/:_authToken ⟨u⟩
git config --global github.token ⟨h⟩
dotnet user-secrets set "Smtp:Password" "⟨p⟩"
aws ssm put-parameter --name /prod/db/password --value ⟨p⟩ --type SecureString
aws secretsmanager create-secret --name db --secret-string '⟨p⟩'
az keyvault secret set --vault-name pier --name db --value ⟨k⟩
security add-generic-password -a kim -s pier -w ⟨p⟩
gpg --batch --passphrase ⟨p⟩ -d a.gpg
xfreerdp /u:kim /p:⟨p⟩ /v:host
plink -pw ⟨p⟩ kim@host
wpa_passphrase Harbour ⟨p⟩
WiFi.begin("Harbour", "⟨p⟩");
psk="⟨l⟩"
WIFI:S:Harbour;T:WPA;P:⟨p⟩;;
SSID: Harbour, key: ⟨p⟩
username kim privilege 15 secret ⟨p⟩
snmp-server community ⟨p⟩ RO
AUTH ⟨p⟩
sasl.jaas.config=PlainLoginModule required username="kim" password="⟨p⟩";
_auth=⟨b⟩
encryption_key: >-⏎  ⟨k⟩
secret:⏎  ⟨k⟩
API_KEYS=["⟨k⟩"]
passwords: ⟨p⟩
UPDATE users SET password = crypt('⟨p⟩', gen_salt('bf')) WHERE id = 1;
GRANT ALL ON tides.* TO 'kim'@'%' IDENTIFIED BY "⟨p⟩";
creds are kim:⟨p⟩
the login is admin / ⟨p⟩
username is kim and password is ⟨l⟩
I set the root pw to ⟨p⟩ yesterday
sudo password's ⟨p⟩
the password for the staging database on the old server in the basement is ⟨p⟩
password (for now) = ⟨p⟩
can you try with this key? ⟨k⟩
⟨k⟩ is my api key
⟨k⟩ <- that's the token
my OpenAI key - ⟨k⟩
New token generated. Copy it now: ⟨k⟩
The client secret value is ⟨b⟩.
The password is ⟨n⟩
Zugangsdaten: kim / ⟨p⟩
Datenbankpasswort=⟨p⟩
mon mdp c'est ⟨p⟩
voici ma clé API : ⟨k⟩
mi contraseña es ⟨l⟩
логин kim, пароль ⟨p⟩
ПАРОЛЬ: ⟨n⟩
密码为⟨n⟩
我的 API 密钥：⟨k⟩
パスワード：⟨l⟩
API 키는 ⟨k⟩ 입니다
""".strip("\n").split("\n")


def made_up(kind, seed=0):
    rng = random.Random(f"{kind}{seed}")

    def some(alphabet, length):
        return "".join(rng.choices(alphabet, k=length))

    word = rng.choice(["Harbour", "seagull", "Kelp", "lowTide", "anchovy"])
    alphanumeric, hexadecimal = string.ascii_letters + string.digits, "0123456789abcdef"
    return {
        "p": word + some("123456789", rng.choice([2, 4])) + rng.choice(["", "", "!", "x"]),
        "s": some(alphanumeric, 4) + rng.choice("!#$%&*^") + some(alphanumeric, 6) + "7",
        "l": some(string.ascii_letters, 14),
        "n": "".join(rng.sample("123456789", 6)),
        "h": some(hexadecimal, 32),
        "u": "-".join(some(hexadecimal, length) for length in (8, 4, 4, 4, 12)),
        "k": some(alphanumeric, 32),
        "b": some(alphanumeric + "+/", 43) + "=",
    }[kind]


def filled(shape, seed=0):
    """The shape with a made-up secret in it, and as it should be stored."""
    before, kind, after = re.split("[⟨⟩]", shape.replace("⏎", "\n"))
    return before + made_up(kind, seed) + after, before + "[masked]" + after
